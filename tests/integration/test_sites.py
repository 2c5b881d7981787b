"""Replica sets across two Kubernetes clusters that share only the network, as docs/guides/sites.md says."""

import random
import time
from contextlib import suppress

import pytest

from integration.api_proxy import proxied
from integration.firewall import dropping
from integration.harness import IMAGE, OLD_IMAGE, eventually, lab_only, long, replset
from integration.sites import counting_ready, on_two_clusters, second_cluster
from lab.network import FIRST, SECOND
from plugins.module_utils._base.errors import Transient

pytestmark = [lab_only, long, pytest.mark.timeout(3000)]
STATUS = {"replSetGetStatus": 1}
RECOVER = {"playbook": "recover", "recover": "majority", "confirm": "db"}
LOST = [{"host": "east", "state": "absent"}, "west"]


@pytest.fixture
def both(tmp_path):
    with on_two_clusters(tmp_path, users=[{"name": "shop", "roles": ["readWrite@app"]}]) as both:
        yield both


def states(site, pod="db-rs0-0"):
    return sorted(one["stateStr"] for one in site.mongo(pod, STATUS)["members"])


def set_maintenance(site, pod, mode):
    """A member refuses while it runs for election."""

    def accepted():
        with suppress(Transient):
            return site.mongo(pod, {"replSetMaintenance": mode})
        return None

    eventually(accepted)


def test_two_equal_sites_roll_switch_over_lose_one_and_take_it_back(both):
    east = both.add("east", second=True, replsets=[replset(size=2)])
    west = both.add("west", replsets=[replset(size=2)])
    both.variables["backup"] = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    both.variables["default_write_concern"] = {"w": "majority"}
    both.run("--check")
    both.run()
    assert both.run().changed == 0 and states(west) == ["PRIMARY", *["SECONDARY"] * 3]
    assert east.secret("db-shop-connection")["password"] == west.secret("db-shop-connection")["password"]
    output, found = both.status(report=both.folder / "fleet.html")
    assert [facts["state"] for facts in found.values()] == ["ok", "ok"]
    assert "Losing the site 'east' would stop the writes to db-rs0" in output

    with west.writer(user="shop"):
        both.variables["member_defaults"] = {"hook_script": {"script": "echo rolled"}}
        with counting_ready(east, west) as counts:
            both.run()
        assert min(counts) == 3
        assert [site.lines(pod, "rolled") for site in (east, west) for pod in site.ready()] == [["rolled"]] * 4
        observer = east.account("observe") | west.account("observe")
        for host in ("west", "east"):
            both.run(playbook="switchover", members=host)
            assert both.sites[host].primary().startswith("db-rs0-") and ":" not in both.sites[host].primary()
            both.run("--limit=east", playbook="backup")
            found = both.status(env=observer)[1]
            assert [facts["drift"] for facts in found.values()] == [[], []]
            asked = {one for one, facts in found.items() if "settings on the primary" not in facts["unchecked"]}
            assert asked == {host}

    with west.tallied_writer(user="shop") as tally:
        time.sleep(2)
        second_cluster("stop")
        eventually(lambda: "PRIMARY" not in states(west))
        found = both.status(fails=True, fail_on="unhealthy")[1]
        assert (found["east"]["state"], found["west"]["state"]) == ("unreachable", "unhealthy")
        assert "name the survivors" in both.fails("--limit=west", **RECOVER)
        assert "giving up the writes after" in both.run("--limit=west", **RECOVER, members="west").output
        west.keep("after the loss")
        both.variables["sites"] = LOST
        both.run("--limit=west")
        both.run("--limit=west", playbook="backup")

        second_cluster("start")
        eventually(lambda: east.all("pod") and all("started" in str(p["status"]) for p in east.all("pod").values()))
        both.variables["sites"] = ["west", "east"]
        both.run()
    assert tally["lost"] == [] and tally["acknowledged"] > 0
    assert states(east) == ["PRIMARY", *["SECONDARY"] * 3] and both.run().changed == 0
    assert east.documents("db-rs0-1", "app", "kept") == [{"_id": "after the loss"}]


def test_a_recovery_within_seconds_of_the_loss_waits_until_the_survivors_have_noticed(both):
    both.add("east", second=True, replsets=[replset(size=2)])
    west = both.add("west", replsets=[replset(size=2, priority=2)])
    both.run()
    eventually(lambda: ":" not in west.primary() and states(west) == ["PRIMARY", *["SECONDARY"] * 3])
    second_cluster("stop")
    assert "giving up the writes after" in both.run("--limit=west", **RECOVER, members="west").output
    west.keep("after the loss")


def test_a_recovery_trusts_no_old_word_of_the_primary_and_gives_up_no_live_member(both):
    east = both.add("east", second=True, replsets=[replset(size=2, priority=2)])
    west = both.add("west", replsets=[replset(size=2)])
    both.run()
    eventually(lambda: ":" not in east.primary() and states(west) == ["PRIMARY", *["SECONDARY"] * 3])
    rules = west.get("role", "mongodb-deploy")["rules"]  # With no pods/exec, the east is known only by hearsay.
    fewer = [rule | {"resources": [one for one in rule["resources"] if one != "pods/exec"]} for rule in rules]
    west.patch("role", "mongodb-deploy", {"rules": [rule for rule in fewer if rule["resources"]]})
    recover = RECOVER | {"members": "west"}
    assert "every replica set has a primary" in both.run("--limit=west", **recover).output
    second_cluster("stop")
    assert "giving up the writes after" in both.run("--limit=west", "--check", **recover).output

    set_maintenance(west, "db-rs0-1", True)
    assert "db-rs0-1 has its data" in both.fails("--limit=west", **recover)
    set_maintenance(west, "db-rs0-1", False)
    eventually(lambda: states(west).count("SECONDARY") == 2)

    def judge(_method, path):
        return (500, False) if "/db-rs0-1/portforward" in path else (None, True)

    with proxied(both.folder, judge) as (_proxy, env):
        assert "the others still hear it" in both.fails("--limit=west", **recover, env=env)
    both.run("--limit=west", **recover)
    assert sorted(west.members()) == ["db-rs0-0", "db-rs0-1"]


def test_a_site_with_a_majority_of_its_own_brings_no_second_primary_back(both):
    east = both.add("east", second=True, replsets=[replset(size=2, priority=2)])
    west = both.add("west", replsets=[replset(size=1)])
    both.run()
    east.keep("everywhere", w=3)
    there = SECOND.nodes[0].pod_range
    here = west.get("pod", "db-rs0-0")["status"]["podIP"]
    with dropping(f"ip saddr {there} ip daddr {here}", f"ip saddr {here} ip daddr {there}"):
        eventually(lambda: "PRIMARY" not in states(west))
        east.keep("only in the east")
        recover = RECOVER | {"members": "west"}
        assert "is cut off, but not lost" in both.fails("--limit=west", **recover)
        second_cluster("stop")
        both.run("--limit=west", **recover)
        west.keep("only in the west")
        both.variables["sites"] = LOST
        both.run("--limit=west")

        second_cluster("start")
        for pod in ("db-rs0-0", "db-rs0-1"):
            eventually(lambda pod=pod: "Waiting for another member" in east.kubectl("logs", pod, check=False))
        time.sleep(20)  # Two election timeouts.
        assert east.ready() == set()
    eventually(lambda: all("Waiting for connections" in east.kubectl("logs", pod) for pod in east.all("pod")))
    time.sleep(30)
    for pod in east.all("pod"):
        assert "Transition to primary complete" not in east.kubectl("logs", pod)

    both.variables["sites"] = ["west", "east"]
    assert "mongodb_members=db-rs0-0,db-rs0-1" in both.fails()
    both.run("--limit=east", playbook="resync", members="db-rs0-0,db-rs0-1", confirm="db")
    both.run()
    assert states(west) == ["PRIMARY", "SECONDARY", "SECONDARY"]
    assert east.documents("db-rs0-1", "app", "kept") == [{"_id": "everywhere"}, {"_id": "only in the west"}]


def test_three_sites_share_new_passwords_and_lose_one_with_nothing_to_do(both):
    both.variables["sites"] = ["east", "west", "north"]
    sites = [both.add(host, second=host == "east", replsets=[replset(size=1)]) for host in both.variables["sites"]]
    east, west, north = sites
    both.run()
    assert "Losing the site" not in both.status(fail_on="drift,unhealthy")[0]
    before = west.secret("db-shop-connection")["password"]
    both.run("--limit=east", playbook="rotate", rotate="passwords")
    both.run()
    assert north.secret("db-shop-connection")["password"] != before and north.login("shop") == ["readWrite@app"]

    with west.tallied_writer(user="shop") as tally:
        second_cluster("stop")
        eventually(lambda: states(north) == ["(not reachable/healthy)", "PRIMARY", "SECONDARY"])
        north.keep("without the east")
        second_cluster("start")
        eventually(lambda: states(north) == ["PRIMARY", "SECONDARY", "SECONDARY"], 300)
    assert tally["lost"] == [] and both.run().changed == 0
    eventually(lambda: east.documents("db-rs0-0", "app", "kept") == [{"_id": "without the east"}])


def test_a_sharded_cluster_is_upgraded_switches_over_loses_a_site_and_takes_it_back(both):
    def layout():
        config_server = {"size": 2, "storage": {"size": "1Gi"}}
        return {"replsets": [replset(size=2)], "config_server": config_server, "mongos": {"size": 1}}

    east, west = both.add("east", second=True, **layout()), both.add("west", **layout())
    both.variables |= {"image": OLD_IMAGE, "timeout": 300}
    both.run()
    with west.tallied_writer(user="shop") as upgrade:  # A router may fail a write, as docs/guides/sites.md says.
        both.variables["image"] = IMAGE
        both.run(only="config_server")
        both.run(only="replsets")
    assert upgrade["lost"] == [] and upgrade["acknowledged"] > 0
    both.run()  # The writer's only router restarts.
    with west.writer(user="shop"):
        both.variables["feature_compatibility_version"] = "8.0"
        both.run()
        for host in ("west", "east"):
            both.run(playbook="switchover", members=host)
            assert all(":" not in both.sites[host].primary(name) for name in ("cfg", "rs0"))
    compatibility = west.mongo("db-rs0-0", {"getParameter": 1, "featureCompatibilityVersion": 1})
    assert compatibility["featureCompatibilityVersion"] == {"version": "8.0"} and west.balancing()

    # A router waits on a vanished primary for as long as TCP does.
    impatient = west.secret("db-shop-connection")
    impatient["connectionStringStandard"] += "&timeoutMS=20000"
    with west.tallied_writer(secret=impatient) as tally:
        time.sleep(2)
        second_cluster("stop")
        eventually(lambda: "PRIMARY" not in states(west) + states(west, "db-cfg-0"))
        both.run("--limit=west", **RECOVER, members="west")
        both.variables["sites"] = LOST
        both.run("--limit=west")
        west.mongo("mongos", {"insert": "kept", "documents": [{"_id": "after the loss"}]}, "app")

        second_cluster("start")
        eventually(lambda: east.all("pod") and all("started" in str(p["status"]) for p in east.all("pod").values()))
        both.variables["sites"] = ["west", "east"]
        both.run()
    assert tally["lost"] == [] and tally["acknowledged"] > 0 and both.run().changed == 0
    assert east.documents("mongos", "app", "kept") == [{"_id": "after the loss"}]
    assert [facts["state"] for facts in both.status()[1].values()] == ["ok", "ok"]


def test_sites_that_advertise_are_restored_paused_and_destroyed(both):
    def advertised(node):
        return {"type": "NodePort", "host": node.address, "node_port": port, "advertise": True}

    port = random.randrange(30100, 32700)
    east = both.add("east", second=True, replsets=[replset(size=1, expose=advertised(SECOND.nodes[0]))])
    west = both.add("west", replsets=[replset(size=2, expose=advertised(FIRST.nodes[0]))])
    both.variables |= {"sites": ["west", "east"], "deletion_protection": False}
    both.variables["backup"] = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    both.run()
    theirs = f"{SECOND.nodes[0].address}:{port}"
    assert theirs in [one["name"] for one in west.mongo("db-rs0-0", STATUS)["members"]] and both.run().changed == 0
    with west.writer(user="shop"):
        both.run("--limit=west", playbook="switchover", members=theirs)
        assert east.primary() == "db-rs0-0"
        both.run(playbook="switchover", members="west")

    west.keep("saved")
    both.run("--limit=west", playbook="backup")
    west.keep("later")
    restore = {"playbook": "restore", "restore_from": "latest", "confirm": "db"}
    assert "absent" in both.fails("--limit=west", **restore)
    both.variables["sites"] = ["west", {"host": "east", "state": "absent"}]
    both.run()
    both.run("--limit=west", **restore)
    both.variables["sites"] = ["west", "east"]
    both.run()
    eventually(lambda: east.documents("db-rs0-0", "app", "kept") == [{"_id": "saved"}])

    both.variables["paused"] = True
    both.run()
    for host in both.sites:
        both.run(f"--limit={host}", playbook="destroy", confirm="db", destroy_volumes="true")
    assert not east.all("pod,statefulset") and not west.all("statefulset")
