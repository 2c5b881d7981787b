"""Percona's exporter and Prometheus on routers, config servers and shards."""

import pytest

from integration import shop
from integration.harness import eventually, long, replset
from integration.monitor import MONITORING, define_kinds, monitoring, with_exporter

pytestmark = [with_exporter, long]
ROUTER = "db-mongos-0"
MEMBERS = {"db-cfg-0", "db-rs0-0", "db-rs1-0"}
SERVERS = {ROUTER, *MEMBERS}


@pytest.fixture(scope="module")
def site(new_site):
    # Two shards, because only then does MongoDB 8.0 restrict what a client may ask of a shard itself.
    site = new_site(
        replsets=[replset(size=1), replset(name="rs1", size=1)],
        config_server={"size": 1, "storage": {"size": "1Gi"}},
        mongos={"size": 1},
        monitoring=MONITORING,
    ).confined()
    define_kinds(site)
    site.run()
    return site


@pytest.fixture(scope="module")
def monitor(site, tmp_path_factory):
    with monitoring(site, tmp_path_factory.mktemp("prometheus")) as monitor:
        monitor.await_quiet(SERVERS)
        yield monitor


def test_every_server_is_scraped_and_every_set_has_what_the_alerts_read(site, monitor):
    assert monitor.by("pod", "up") == dict.fromkeys(SERVERS, 1)
    assert monitor.by("app_kubernetes_io_replset", "mongodb_mongod_replset_my_state") == {"cfg": 1, "rs0": 1, "rs1": 1}
    for metric in ("mongodb_mongod_replset_oplog_tail_timestamp", "mongodb_dbstats_fsUsedSize"):
        assert monitor.by("pod", f"{metric} > 0").keys() == MEMBERS
    assert monitor.overruled_labels() == monitor.alerts() == []
    assert site.run().changed == 0


def test_a_router_counts_its_connections_and_operations(site, monitor):
    def at_router(expression):
        return monitor.by("pod", expression).get(ROUTER, 0)

    inserts = 'mongodb_ss_opcounters{legacy_op_type="insert"}'
    before = at_router(inserts)
    with site.writer():
        eventually(lambda: at_router(inserts) > before + 20, 60)
        assert at_router('mongodb_ss_connections{conn_type="current"}') >= 2
        assert at_router('mongodb_connections{state="current"}') >= 2
    assert at_router("mongodb_mongos_sharding_shards_total") == 2


def test_a_shard_reports_the_size_of_a_users_database(site, monitor):
    shop.stock(site, "mongos")
    objects = 'sum(mongodb_dbstats_objects{database="shop"})'
    eventually(lambda: monitor.by("pod", objects) == {None: len(shop.ORDERS)}, 30)
    with site.server("rs0") as shard:
        (user,) = shard.run({"usersInfo": "monitor", "showPrivileges": True})["users"]
    allowed = {action for privilege in user["inheritedPrivileges"] for action in privilege["actions"]}
    assert not allowed & {"insert", "update", "remove"}


def test_a_shard_with_no_pod_is_the_only_one_that_alerts(site, monitor):
    site.kubectl("scale", "statefulset", "db-rs1", "--replicas=0")
    eventually(lambda: monitor.firing("MongoDBNoPrimary"))
    assert [alert["annotations"]["summary"] for alert in monitor.alerts()] == ["db-rs1 has no primary."]
    site.run()
    monitor.await_quiet(SERVERS)
