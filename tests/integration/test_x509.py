"""A running cluster goes from the keyfile to x509 and back."""

import re

import pytest

from integration.harness import lab_only, long, replset, with_pbm
from integration.monitor import MONITORING, define_kinds, monitoring, with_exporter
from integration.shop import assert_stocked, restore, stock, take, with_backups

pytestmark = [lab_only, long, pytest.mark.timeout(3600)]
SMALL = {"storage": {"size": "1Gi"}}
ROLLOUTS_SECONDS = 1500


def modes(site):
    with site.servers() as (servers, cluster, objects):
        asked = [servers.managing(one, pod) for one in cluster.components for pod in servers.running(objects, one)]
        return {server.run({"getParameter": 1, "clusterAuthMode": 1})["clusterAuthMode"] for server in asked}


def move(site, member_auth, *arguments, **options):
    site.variables["tls"] = {"member_auth": member_auth}
    return site.finish(site.start(*arguments, **options), seconds=ROLLOUTS_SECONDS)


@pytest.mark.parametrize("layout", [{}, {"config_server": SMALL, "mongos": {"size": 2}}], ids=["replset", "sharded"])
def test_there_and_back_beside_a_writer(fresh, layout):
    fresh.variables |= layout
    fresh.confined().run()
    with fresh.writer():
        plan_id = re.search(r"plan (\w+):", move(fresh, "x509", "--check").output)[1]
        output = move(fresh, "x509", "-vvv", "--diff", plan_id=plan_id).output
        assert modes(fresh) == {"x509"} and [value for value in fresh.secret_values() if value in output] == []
        assert fresh.run().changed == 0
        fresh.variables["tls"] = {}
        fresh.kill_at("login to sendKeyFile")
        fresh.expire_lock()
        fresh.kill_at("restart db-rs0")
        fresh.expire_lock()
        move(fresh, "keyfile")
    assert modes(fresh) == {"keyFile"} and fresh.run().changed == 0
    assert not layout or fresh.balancing()


@with_pbm
@with_exporter
def test_agents_and_exporters_go_on_once_certificates_are_required(fresh, tmp_path):
    define_kinds(fresh)
    fresh.variables |= {"replsets": [replset(size=1, storage={"size": "2Gi"})], "monitoring": MONITORING}
    with_backups(fresh.confined(), "pbm").run()
    stock(fresh)
    fresh.variables["tls"] = {"member_auth": "x509", "client_certificates": "required"}
    fresh.finish(fresh.start(), seconds=ROLLOUTS_SECONDS)
    fresh.run(playbook="rotate", rotate="ca")
    with monitoring(fresh, tmp_path) as monitor:
        monitor.await_quiet({"db-rs0-0"})
    name = take(fresh)
    fresh.mongo("rs0", {"drop": "orders"}, "shop")
    assert "rehearse" not in restore(fresh, restore_from=name).output
    assert_stocked(fresh)
    assert fresh.run().changed == 0
