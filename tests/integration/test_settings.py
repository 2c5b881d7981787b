"""Settings that change with no restart."""

import pytest

from integration.harness import eventually, lab_only, long, replset

pytestmark = [lab_only, pytest.mark.timeout(1200)]
LIVE = {
    "setParameter": {"cursorTimeoutMillis": "123456", "ttlMonitorEnabled": False},
    "operationProfiling": {"mode": "slowOp", "slowOpThresholdMs": 250},
    "systemLog": {"component": {"index": {"verbosity": 1}}},
    "replication": {"oplogSizeMB": 1000},
    "storage": {"oplogMinRetentionHours": 1.5},
}
SEEN = {"cursor": 123456, "ttl": False, "index": 1, "profile": (1, 250), "oplog": 1000, "retention": 1.5}


def seen(site, pod):
    with site.server(pod) as server:
        asked = dict.fromkeys(("getParameter", "cursorTimeoutMillis", "ttlMonitorEnabled", "logComponentVerbosity"), 1)
        parameters, profiler = server.run(asked), server.run({"profile": -1}, "app")
        return {
            "cursor": parameters["cursorTimeoutMillis"],
            "ttl": parameters["ttlMonitorEnabled"],
            "index": parameters["logComponentVerbosity"]["index"]["verbosity"],
            "profile": (profiler["was"], profiler["slowms"]),
            "oplog": server.run({"collStats": "oplog.rs"}, "local")["maxSize"] // 2**20,
            "retention": server.run({"serverStatus": 1})["oplogTruncation"].get("oplogMinRetentionHours", 0),
        }


def test_a_replica_set_takes_them_live_keeps_them_and_gives_them_up(fresh):
    site = fresh.confined()
    site.rs0 = replset(storage={"size": "2Gi"}, configuration={"replication": {"oplogSizeMB": 100}})
    site.run()
    for configuration, complaint in (
        ({"replication": {"oplogSizeMB": 200}}, "MongoDB resizes an oplog only to 990 MB or more"),
        ({"setParameter": {"cursorTimeoutMilis": 5}}, "has no such parameter"),
        ({"setParameter": {"traceExceptions": True}}, "would not outlast a restart"),
    ):
        with site.edited():
            site.rs0["configuration"] = configuration
            assert complaint in site.refused()
    with site.writer():
        uids, site.rs0["configuration"] = site.uids(), LIVE
        planned = site.run("--check").steps
        assert [step.removeprefix("would ") for step in planned[:-1]] == site.run().steps[1:]
        assert [seen(site, pod) for pod in uids] == [SEEN] * 3 and site.replaced_since(uids) == set()

        pod = min(uids.keys() - {site.primary()})
        site.kubectl("exec", pod, "--", "bash", "-c", "kill 1")
        eventually(lambda: "Completed" in str(site.get("pod", pod)["status"]["containerStatuses"][0]["lastState"]))
        eventually(lambda: site.status()[1]["db"]["state"] == "ok")
        assert seen(site, pod) == SEEN and site.run().changed == 0

        site.mongo(pod, {"setParameter": 1, "cursorTimeoutMillis": 5000})
        drift = site.status(env=site.account("observe"))[1]["db"]["drift"]
        assert drift == [f"set setParameter.cursorTimeoutMillis to 123456 on {pod}, with no restart"]
        with site.edited():
            site.rs0["configuration"] = LIVE | {"net": {"maxIncomingConnections": 900}}
            assert "a change of net.maxIncomingConnections takes a restart of db-rs0" in site.run("--check").steps
        del site.rs0["configuration"]
        site.run()
    usual = {"cursor": 600000, "ttl": True, "index": -1, "profile": (0, 100), "oplog": 1000, "retention": 0}
    assert [seen(site, pod) for pod in uids] == [usual] * 3
    assert site.replaced_since(uids) == set() and site.run().changed == 0


@long
def test_a_sharded_cluster_with_an_arbiter_takes_them_live_and_then_into_its_files(fresh):
    site = fresh.confined()
    site.rs0 = replset(size=2, nonvoting={"size": 0}, arbiter={}, storage={"size": "2Gi"})
    site.variables |= {"config_server": {"size": 1, "storage": {"size": "2Gi"}}, "mongos": {}, "allow_unsafe": True}
    site.run()
    with site.writer():
        uids, site.variables["member_defaults"] = (
            site.uids(),
            {"configuration": LIVE | {"setParameter": {"cursorTimeoutMillis": 123456}}},
        )
        site.run()
        assert site.replaced_since(uids) == set() and site.run().changed == 0
    expected = SEEN | {"ttl": True}
    assert [seen(site, pod) for pod in ("db-rs0-0", "db-rs0-1")] == [expected] * 2
    with site.edited():
        site.rs0["configuration"] = {"setParameter": {"ttlMonitorSleepSecs": -1}}
        assert "Cannot set" in site.fails()
    site.run()
    site.run(playbook="restart")
    assert site.mongo("mongos", {"profile": -1})["slowms"] == 250 and site.run().changed == 0
    site.variables["member_defaults"]["configuration"]["net"] = {"maxIncomingConnections": 900}
    site.run()
    assert seen(site, "db-rs0-0") == expected and site.run().changed == 0
    assert site.mongo("db-rs0-0", {"getCmdLineOpts": 1})["argv"][-1].startswith("--wiredTigerCacheSizeGB")


@long
def test_a_member_that_returns_with_its_old_volume_gets_the_new_oplog(fresh):
    site = fresh.confined()
    site.rs0 = replset(size=1, hidden={}, storage={"size": "2Gi"}, configuration={"replication": {"oplogSizeMB": 100}})
    site.run()
    site.rs0["hidden"]["size"] = 0
    site.run()
    site.rs0["hidden"]["size"], site.rs0["configuration"]["replication"]["oplogSizeMB"] = 1, 1000
    assert "would resize the oplog of db-rs0-hidden-0, if it turns out to differ" in site.run("--check").steps
    with site.writer():
        assert "set replication.oplogSizeMB to 1000 on db-rs0-hidden-0, with no restart" in site.run().steps
    assert seen(site, "db-rs0-hidden-0")["oplog"] == 1000 and site.run().changed == 0
