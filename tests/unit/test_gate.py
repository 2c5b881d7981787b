"""No client writes unless the gate is open, and each asks it before every attempt."""

import socket
from contextlib import closing

import pytest

from plugins.module_utils._atlas.access import Login, Site
from plugins.module_utils._atlas.client import Atlas
from plugins.module_utils._base import gate
from plugins.module_utils._base.gate import UngatedWrite
from plugins.module_utils._base.threads import side_by_side
from plugins.module_utils._kubernetes import writes
from plugins.module_utils._kubernetes.streams import execute
from plugins.module_utils._mongodb.server import Server
from unit.atlas import KEYS, serving
from unit.leases import lease_server
from unit.namespace import resource

SERVICE = resource("Service", "db") | {"metadata": {"name": "db", "resourceVersion": "1"}}
KUBERNETES_WRITES = {
    "create": lambda kube: writes.create(kube, SERVICE),
    "update": lambda kube: writes.update(kube, SERVICE, SERVICE),
    "patch": lambda kube: writes.patch(kube, "Service", "db", {}),
    "replace_template": lambda kube: writes.replace_template(kube, "db", {}),
    "delete": lambda kube: writes.delete(kube, "Pod", "db-0", {}),
    "nudge": lambda kube: writes.nudge(kube, "db-0"),
    "exec": lambda kube: execute(kube, "db-0", "mongod", ["true"]),
    "any other": lambda kube: kube.call("PUT", kube.url("Pod", "db-0"), body={}),
}


@pytest.mark.parametrize("name", KUBERNETES_WRITES)
def test_no_write_reaches_kubernetes(name):
    with lease_server() as (server, kube), pytest.raises(UngatedWrite):
        KUBERNETES_WRITES[name](kube)
    assert server.seen == []


def test_a_dry_run_needs_no_gate():
    with lease_server() as (server, kube):
        writes.create(kube, SERVICE, rehearse=True)
        writes.delete(kube, "Pod", "db-0", {}, rehearse=True)
    assert server.seen == ["POST", "DELETE"]


def test_a_write_that_is_sent_again_asks_again():
    asked = []
    with lease_server() as (server, kube), gate.opened(lambda: asked.append(len(server.seen))):
        server.failures = [503, 429]
        writes.create(kube, SERVICE)
    assert asked == [0, 1, 2]


@pytest.mark.parametrize("command", ["insert", "dropDatabase", "replSetStepDown", "aggregate", "oneOfALaterRelease"])
def test_no_command_but_a_known_read_reaches_mongodb(command):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(Server("db-0", listener.getsockname()[1], None)) as server,
        pytest.raises(UngatedWrite),
    ):
        server.run({command: 1})


@pytest.mark.parametrize("method", ["POST", "PATCH", "DELETE"])
def test_no_write_reaches_atlas(method):
    with serving() as atlas, pytest.raises(UngatedWrite):
        Atlas(Site(atlas.url, False, True), Login(False, *KEYS.values(), ""), 5, print).call(method, "groups", "")
    assert atlas.log == []


def test_threads_find_the_gate_as_their_caller_does_and_it_shuts_behind_a_block():
    asked = []
    with gate.opened(lambda: asked.append(True)):
        side_by_side(lambda _item: gate.before_write(), range(3))
    assert len(asked) == 3
    with pytest.raises(UngatedWrite):
        side_by_side(lambda _item: gate.before_write(), range(3))
