"""A first deploy of three members, beside the same steps with no Ansible and no checks."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime

from benchmarks.measuring import new_site, show, timed
from plugins.module_utils._base import gate
from plugins.module_utils._base.errors import Failure
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._kubernetes import writes
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube
from plugins.module_utils._kubernetes.snapshot import Snapshot
from plugins.module_utils._model.kubernetes.pods import is_ready
from plugins.module_utils._model.reports import Observed
from plugins.module_utils._model.steps import Apply
from plugins.module_utils._mongodb.servers import Servers
from unit.namespace import Namespace, storage_class

ROUNDS = 5


def until(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(Failure):
            if result := condition():
                return result
        time.sleep(0.2)
    raise TimeoutError


def script(site):
    """The objects are ready beforehand, as a script's files would be."""
    empty = Namespace(storage_class())
    cluster = as_recorded(empty, parse_cluster({"name": "db", **site.variables}))
    steps = plan_cluster(cluster, Observed(empty, datetime.now(UTC), {"rs0": {}}, {}, None)).steps
    objects = {"apiVersion": "v1", "kind": "List", "items": [step.wanted for step in steps if isinstance(step, Apply)]}
    kube, component = Kube(resolve({}), site.namespace), cluster.home
    servers, pods = Servers(kube, cluster), list(component.configs)

    def reports():
        return servers.reports(Snapshot(kube, "db"), [component])["rs0"]

    def reconfigure(members):
        config = first().run({"replSetGetConfig": 1})["config"]
        return first().run({"replSetReconfig": config | {"members": members, "version": config["version"] + 1}})

    def first():
        return servers.member(component, pods[0])

    def configs(voters):
        return [
            {"_id": n, "host": component.address(pod), "votes": int(n < voters), "priority": int(n < voters)}
            for n, pod in enumerate(pods)
        ]

    def ready():
        waiting = [pod["metadata"]["name"] for pod in kube.select("Pod") if not is_ready(pod)]
        for name in waiting:
            writes.nudge(kube, name)
        return not waiting

    @gate.opened(lambda: None)  # A script has no executor.
    def run():
        site.kubectl("create", "namespace", site.namespace)
        site.kubectl("create", "-f", "-", stdin=json.dumps(objects))
        until(lambda: [report.state for report in reports().values()] == ["uninitiated"] * 3)
        until(lambda: first().run({"replSetInitiate": {"_id": "rs0", "members": configs(1)[:1]}}, seconds=60))
        until(lambda: reconfigure(configs(1)))
        for user, role in (("admin", "root"), ("monitor", "clusterMonitor")):
            first().run({"createUser": user, "pwd": "a password", "roles": [role]})
        until(lambda: [report.state for report in reports().values()] == ["primary", "secondary", "secondary"])
        for voters in (2, 3):
            until(lambda voters=voters: reconfigure(configs(voters)))
        until(ready)
        servers.close()

    return run


def first_deploy():
    ours, scripted = [], []
    for _ in range(ROUNDS):
        with new_site() as site:
            ours.append(timed(site.run))
        with new_site() as site:
            scripted.append(timed(script(site)))
    show("First deploy, three members: a script with no Ansible", scripted)
    show("First deploy, three members: deploy", ours, beside=("the script", scripted))
