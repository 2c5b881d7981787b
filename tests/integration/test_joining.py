"""Databases on machines outside Kubernetes move in, as docs/migrations/machines.md says."""

import json

import pytest

from integration.harness import OLD_IMAGE, eventually, lab_only, long, replset
from integration.lookalikes import root
from integration.machines import NODE, Machines, addresses, advertised, joining

pytestmark = [lab_only, long, pytest.mark.timeout(2400)]
NAMES = ("rs0", "cfg", "mongos")
CONFIG = {"replSetGetConfig": 1}


def votes(machines, address):
    return {one["host"]: one["votes"] for one in machines.ask(address, CONFIG)["config"]["members"]}


def test_what_would_fail_is_found_before_the_config_changes(fresh):
    site = fresh
    with Machines(site.folder) as machines:
        hosts = machines.replset("Shop", 2, oplog=1)
        joining(site, machines, hosts[:1])
        site.variables |= {"tls": {"mode": "disabled"}, "timeout": 45}
        site.rs0 = replset(set_name="Shop", size=1, votes=0, host_aliases=machines.host_aliases)
        machines.ask(hosts[0], {"insert": "kept", "documents": [{}], "writeConcern": {"w": 2}}, "app")
        before = machines.ask(hosts[0], CONFIG)["config"]

        def refusal(rs0=(), **variables):
            with site.edited():
                site.variables |= variables
                site.rs0.update(rs0)
                output = site.fails()
            assert site.all("statefulset,pvc,job") == {} and "db-mongodb" not in site.all("configmap")
            return output

        site.create("Secret", "wrong", stringData={"keyfile": "anotherkey"})
        wrong = {"seeds": hosts, "keyfile_secret_ref": {"name": "wrong", "key": "keyfile"}}
        assert "does not accept the key in Secret wrong" in refusal(join=wrong)
        assert "it is a member of the replica set Shop, not of shop" in refusal({"set_name": "shop"})
        assert "whose feature compatibility version is 8.0" in refusal(image=OLD_IMAGE)
        assert f"has the member {hosts[1]}, but" in refusal({"host_aliases": machines.host_aliases[:1]})
        assert "would trust no CA that is generated now" in refusal(tls={"mode": "requireTLS"})
        for _batch in range(3):
            machines.ask(hosts[0], {"insert": "noise", "documents": [{"text": "x" * 10_000}] * 50}, "app")
        assert "The oplog of Shop holds only" in refusal()

        machines.ask(hosts[0], {"replSetResizeOplog": 1, "size": 990.0})
        assert f"cannot connect to db-rs0-0.db-rs0.{site.namespace}.svc" in site.fails()
        assert machines.ask(hosts[0], CONFIG)["config"] == before
        site.rs0["expose"] = advertised(machines, "db-rs0", 1)
        site.rs0["host_aliases"] = machines.host_aliases
        site.run(timeout=120)
        assert votes(machines, hosts[0]) == dict.fromkeys(hosts, 1) | dict.fromkeys(addresses("db-rs0", site.rs0), 0)


def test_a_replica_set_moves_in_and_its_machines_are_retired(fresh):
    site = fresh
    with Machines(site.folder) as machines:
        hosts = machines.replset("Shop", 3)
        machines.ask(hosts[0], {"insert": "kept", "documents": [{"_id": n} for n in range(1000)]}, "app")
        before, users = machines.ask(hosts[0], CONFIG)["config"], machines.ask(hosts[0], {"usersInfo": 1})["users"]
        joining(site, machines, hosts)
        site.variables["tls"] = {"mode": "disabled"}
        site.rs0 = replset(set_name="Shop", votes=0, expose=advertised(machines, "db-rs0", 3))
        site.rs0["host_aliases"] = machines.host_aliases
        ours = addresses("db-rs0", site.rs0)

        with site.writer(secret=machines.client(hosts, replicaSet="Shop")):
            assert "add db-rs0-0, db-rs0-1, db-rs0-2 with no vote" in site.run("--check").output
            site.kill_at("with no vote")
            site.expire_lock()
            site.run()
            assert site.run().changed == 0
            assert machines.ask(hosts[0], CONFIG)["config"]["members"][:3] == before["members"]
            assert votes(machines, hosts[0]) == dict.fromkeys(hosts, 1) | dict.fromkeys(ours, 0)
            assert machines.ask(hosts[0], {"usersInfo": 1})["users"] == users
            members = site.status()[1]["db"]["replsets"]["rs0"]["members"]
            assert [(one["name"], one["state"]) for one in members if one["kind"] == "external"] == [
                (host, "secondary" if index else "primary") for index, host in enumerate(hosts)
            ]

            del site.rs0["votes"]
            site.rs0["external"] = [{"host": host, "votes": 0} for host in hosts]
            site.run()
            assert votes(machines, hosts[0]) == (dict.fromkeys(hosts, 0) | dict.fromkeys(ours, 1))
            assert site.primary().startswith("db-rs0-")

            site.rs0["external"] = [{"host": host, "state": "absent"} for host in hosts]
            assert "goes on until it restarts" in " ".join(site.run("--check").output.split())
            site.run()
            machines.power_off(*hosts)
            del site.variables["join"], site.rs0["external"]
            assert site.run().named("restart") == []

        config = site.mongo("rs0", CONFIG)["config"]
        assert [one["host"] for one in config["members"]] == ours
        assert config["settings"]["replicaSetId"] == before["settings"]["replicaSetId"]
        assert len(site.documents("rs0", "app", "kept")) == 1000
        assert site.login(secret=machines.client(hosts, replicaSet="Shop")) == "ServerSelectionTimeoutError"
        assert site.login(secret=machines.client(ours, replicaSet="Shop")) == ["root@admin"]
        uids = site.uids()
        site.delete_pods("--all")
        eventually(lambda: site.replaced_since(uids) == site.ready() == uids.keys(), 300)
        eventually(site.agree_on_a_primary)
        eventually(lambda: site.login() == ["root@admin"])
        assert site.run().changed == 0 and site.status()[1]["db"]["state"] == "ok"


def test_a_sharded_cluster_with_tls_moves_in(fresh):
    site = fresh
    with Machines(site.folder, tls=True) as machines:
        (config_server,) = machines.replset("config", 1, "--configsvr", users=False)
        (shard,) = machines.replset("shardA", 1, "--shardsvr")
        router = machines.start("router", "mongos", f"--configdb=config/{config_server}")
        machines.ask(router, root("admin"), user=None)
        machines.ask(router, {"addShard": f"shardA/{shard}"})
        joining(site, machines, [config_server])
        served = machines.certificate("*.k8s.test", *(f"*.db-{n}.{site.namespace}.svc.cluster.local" for n in NAMES))
        ca = machines.ca.with_suffix(".crt").read_text()
        site.create("Secret", "corp", stringData={"tls.crt": served.certificate, "tls.key": served.key, "ca.crt": ca})
        site.rs0 = replset(set_name="shardA", size=1, expose=advertised(machines, "db-rs0", 1))
        cfg = {"set_name": "config", "size": 1, "storage": {"size": "1Gi"}, "expose": advertised(machines, "db-cfg", 1)}
        site.variables |= {"config_server": cfg, "mongos": {"size": 1}, "tls": {"secret_name": "corp"}}
        site.variables["member_defaults"] = {"host_aliases": machines.host_aliases}

        with site.writer(secret=machines.client([router])):
            site.run()
            site.rs0["external"] = [{"host": shard, "state": "absent"}]
            cfg["external"] = [{"host": config_server, "state": "absent"}]
            site.run()
            expected = {"shards": [f"shardA/{addresses('db-rs0', site.rs0)[0]}"]}
            eventually(
                lambda: (
                    json.loads(site.client("set_ids", secret=machines.client([router])).communicate()[0]) == expected
                )
            )
            machines.power_off(config_server, shard)
            del site.variables["join"], site.rs0["external"], cfg["external"]
            site.run()
        site.run(playbook="restart")
        assert site.documents("mongos", "app", "writes") and site.run().changed == 0


def test_a_set_of_ours_advertises_its_members_and_gains_and_loses_a_machine(fresh):
    site = fresh.confined()
    site.variables["tls"] = {"mode": "disabled"}
    site.run()
    with Machines(site.folder) as machines, site.writer():
        (site.folder / "keyfile").write_text(site.secret("db-mongodb-keyfile")["mongodb-key"])
        host = machines.member("rs0", 0)
        site.rs0["expose"] = advertised(machines, "db-rs0", 3) | {"host": NODE}
        site.rs0 |= {"host_aliases": machines.host_aliases, "external": [{"host": host, "hidden": True}]}
        site.run()
        members = site.mongo("rs0", CONFIG)["config"]["members"]
        first = site.rs0["expose"]["node_port"]
        assert [one["host"] for one in members] == [*(f"{NODE}:{first + n}" for n in range(3)), host]
        assert (members[3]["votes"], members[3]["hidden"]) == (0, True) and site.run().changed == 0

        def seen(env):
            found = site.status(env=env)[1]["db"]
            return found["state"], found["replsets"]["rs0"]["members"][3]["state"]

        observer = site.account("observe")
        eventually(lambda: seen({}) == ("ok", "secondary"))
        assert seen(observer) == ("ok", "secondary")
        with site.edited():
            del site.rs0["external"]
            assert "List it under the replset's external" in site.refused()
        assert "cannot reach members" in site.refused(playbook="rotate", rotate="keyfile")
        machines.power_off(host)
        eventually(lambda: seen(observer) == ("unhealthy", "silent"))
        site.rs0["external"][0]["state"] = "absent"
        assert site.run().named("remove") == [host]
