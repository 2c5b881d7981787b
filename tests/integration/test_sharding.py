"""A sharded cluster through its life."""

import time
from types import SimpleNamespace

import pytest

from integration.commands import run_examples
from integration.harness import eventually, lab_only, long, replset
from plugins.module_utils._base.errors import Stale
from plugins.module_utils._features.members.run.maintenance import in_maintenance
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube
from plugins.module_utils._model.steps import Restart

MARK = "operatorless.mongodb/maintenance"
QUICK_MOVES = {"reshardingMinimumOperationDurationMillis": 1000}


def hook(word):
    return {"hook_script": {"script": f"echo 'hook: {word}'"}}


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(
        member_defaults={"storage": {"size": "1Gi"}},
        replsets=[replset(**hook("shard")), replset(name="rs1", size=1)],
        config_server=hook("config server") | {"configuration": {"setParameter": QUICK_MOVES}},
        mongos=hook("mongos"),
    )
    site.play(roles=["operatorless.mongodb.config_server", "operatorless.mongodb.replset"])
    assert site.all("statefulset").keys() == {"db-cfg", "db-rs0", "db-rs1"}
    site.kill_at("add db-rs1 as shard")
    site.expire_lock()
    site.run()
    return site


def test_each_kind_has_its_hook_and_a_second_run_writes_nothing(site):
    state = site.info()
    assert (state["healthy"], state["shards"], len(state["routers"])) == (True, ["rs0", "rs1"], 2)
    expected = {
        "db-rs0": ["hook: shard"],
        "db-rs1": [],
        "db-cfg": ["hook: config server"],
        "db-mongos": ["hook: mongos"],
    }
    for pod in site.all("pod"):
        assert site.lines(pod, "hook:") == expected[pod.rpartition("-")[0]]
    before = site.versions()
    assert site.run().changed == 0
    assert site.versions() == before


@lab_only
def test_a_client_with_the_secret_writes_through_the_routers(site):
    probe = site.probe()
    assert (probe["with_secret"], probe["anonymous"]) == ("hello", 13)


def test_a_balancer_that_was_off_stays_off(site):
    site.mongo("mongos", {"balancerStop": 1})
    site.variables["mongos"] |= hook("edited")
    assert site.play(roles=["operatorless.mongodb.mongos"]).named("restart") == ["db-mongos-1", "db-mongos-0"]
    assert not site.balancing()
    site.mongo("mongos", {"balancerStart": 1})


def test_the_balancer_and_its_window_are_declared(site):
    def settings():
        found = {one["_id"]: one for one in site.documents("mongos", "config", "settings")}
        return site.balancing(), found.get("balancer", {}).get("activeWindow")

    with site.edited(), site.writer():
        site.variables["balancer"] = {"enabled": False, "window": {"start": "23:00", "stop": "6:00"}}
        steps = ["let the balancer work from 23:00 to 06:00", "stop the balancer"]
        assert site.run("--check").steps[:2] == [f"would {step}" for step in steps] and settings() == (True, None)
        assert site.run().steps[1:] == steps and settings() == (False, {"start": "23:00", "stop": "06:00"})
        assert site.run().changed == 0
        site.variables["balancer"] = {"enabled": True, "window": False}
        site.run()
    assert settings() == (True, None)


def test_commands_go_through_a_router(site):
    assert run_examples(site, sharded=True) == [[True, True, False, True], [False] * 4]
    assert [one["key"] for one in site.documents("mongos", "config", "collections") if one["_id"] == "store.orders"]
    merge = {"aggregate": "settings", "pipeline": [{"$merge": "merged"}], "writeConcern": {"w": 9}}
    assert ". It may have " in site.module("command", {"database": "store", "command": merge})["msg"]
    assert site.documents("mongos", "store", "merged") == site.documents("mongos", "store", "settings") != []


def test_restart_pauses_the_balancer_and_one_more_run_starts_it_after_a_kill(site):
    restart = {"playbook": "restart", "members": "db-mongos-1"}
    site.kill_at("restart db-mongos-1", **restart)
    site.expire_lock()
    assert not site.balancing()
    eventually(lambda: "db-mongos-1" in site.ready())
    assert site.run(**restart).steps[-2] == "start the balancer again"
    assert site.balancing()


def secondary(site, name):
    site.deploy_once()
    return min({f"db-{name}-1", f"db-{name}-2"} - {site.primary(name)})


@pytest.mark.parametrize(("name", "database"), [("cfg", "config"), pytest.param("rs0", "routed", marks=long)])
def test_no_router_dials_a_secondary_that_has_stopped(site, name, database):
    pod, uids = secondary(site, name), site.uids()
    site.mongo("mongos", {"enableSharding": "routed", "primaryShard": "rs0"})
    read = {"count": "chunks", "$readPreference": {"mode": "secondary"}}
    with site.server("mongos") as router, site.start(playbook="restart", members=pod) as process:
        try:
            eventually(lambda: pod in site.replaced_since(uids))
            hosts = router.run({"connPoolStats": 1})["replicaSets"][name]["hosts"]
            assert [host["secondary"] for host in hosts if host["addr"].startswith(pod)] == [False]
            # Each goes to either secondary, and one that went to the old address would time out.
            assert all(router.run(read, database, seconds=8)["ok"] for _ in range(20))
        finally:
            site.finish(process)
    site.mongo("mongos", {"dropDatabase": 1}, "routed")


def leave_in_maintenance(site, pod):
    """As a run does that is killed just before it deletes the pod."""
    site.kubectl("annotate", "pod", pod, f"{MARK}=true")
    site.mongo(pod, {"replSetMaintenance": True})


def serves_unmarked(site, pod):
    return site.mongo(pod, {"hello": 1})["secondary"] and MARK not in site.get("pod", pod)["metadata"]["annotations"]


def test_a_member_that_a_killed_run_left_in_maintenance_serves_again_with_no_restart(site):
    pod, uids = secondary(site, "cfg"), site.uids()
    leave_in_maintenance(site, pod)
    assert f"end the maintenance of {pod}, which an earlier run began" in site.run(allow_disruption="none").steps
    assert serves_unmarked(site, pod) and site.uids() == uids


def test_a_maintenance_mode_that_was_set_by_hand_is_named_and_left(site):
    pod = secondary(site, "cfg")
    site.mongo(pod, {"replSetMaintenance": True})
    try:
        advice = f"{pod}: in maintenance mode until db.adminCommand({{replSetMaintenance: false}}) is run on it"
        assert advice in site.status()[1]["db"]["problems"]
        assert advice in site.fails(timeout=5)
    finally:
        site.mongo(pod, {"replSetMaintenance": False})


def test_a_secondary_that_has_just_been_elected_is_not_deleted(site):
    site.deploy_once()
    pod = site.primary("cfg")
    step = Restart("restart it", pod, site.get("pod", pod)["metadata"]["uid"], wipe="", component="cfg")
    with site.servers() as (servers, cluster, objects):
        servers.reports(objects, [cluster.home])
        kube = Kube(resolve({"kubeconfig": site.kubeconfig}), site.namespace)
        run = SimpleNamespace(kube=kube, servers=servers, cluster=cluster)
        with pytest.raises(Stale, match="no longer a secondary"), in_maintenance(run, step):
            pytest.fail("The primary's pod would be deleted here.")
    site.run(allow_disruption="none")
    assert site.primary("cfg") == pod and MARK not in site.get("pod", pod)["metadata"]["annotations"]


@long
def test_a_survivor_that_was_left_in_maintenance_is_recovered(fresh):
    fresh.variables |= {"config_server": {"size": 1}, "mongos": {"size": 1}}
    survivor = secondary(fresh, "rs0")
    fresh.keep("kept", w=3)
    leave_in_maintenance(fresh, survivor)
    lost = sorted({"db-rs0-0", "db-rs0-1", "db-rs0-2"} - {survivor})
    for pod in lost:
        fresh.kubectl("delete", "pvc", f"mongod-data-{pod}", "--wait=false")
    fresh.delete_pods(*lost)

    def states():
        return {member["stateStr"] for member in fresh.mongo(survivor, {"replSetGetStatus": 1})["members"]}

    eventually(lambda: states().isdisjoint({"PRIMARY", "SECONDARY"}))
    plan = fresh.run("--check", playbook="recover", recover="majority", members=survivor).output
    assert f"end the maintenance of {survivor}" in plan and f"{survivor}: last write at" in plan
    fresh.run(playbook="recover", recover="majority", confirm="db", members=survivor)
    assert fresh.primary() == survivor and fresh.documents("rs0", "app", "kept") == [{"_id": "kept"}]


def entries(site, pod):
    return site.kubectl("logs", pod).count("Going into maintenance mode")


@long
def test_a_member_whose_pod_may_not_be_deleted_serves_again(site):
    pod, name, version = secondary(site, "cfg"), site.namespace, "admissionregistration.k8s.io/v1"
    before = entries(site, pod)
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["pods"]}
    kept = {"expression": f"request.namespace != '{name}'", "message": "pods stay"}
    policy = {"matchConstraints": {"resourceRules": [pods]}, "validations": [kept]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    try:
        site.create("ValidatingAdmissionPolicy", name, version, spec=policy)
        site.create("ValidatingAdmissionPolicyBinding", name, version, spec=binding)
        eventually(lambda: "pods stay" in site.kubectl("delete", "pod", pod, "--dry-run=server", check=False))
        assert "pods stay" in site.fails(playbook="restart", members=pod)
    finally:
        site.kubectl("delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", name, check=False)
    assert serves_unmarked(site, pod) and entries(site, pod) == before + 1


@long
def test_a_restart_waits_for_routers_that_left_and_then_starts_the_balancer(site):
    site.deploy_once()
    pod, uids = min({"db-rs0-1", "db-rs0-2"} - {site.primary()}), site.uids()
    with site.start(playbook="restart", members=pod) as process:
        next(line for line in process.stdout if f"restart {pod}" in line)
        site.kubectl("scale", "statefulset", "db-mongos", "--replicas=0")
        eventually(lambda: pod in site.replaced_since(uids) & site.ready())
        time.sleep(15)  # For the run to reach its end, and find no router.
        site.kubectl("scale", "statefulset", "db-mongos", "--replicas=2")
        site.finish(process)
    assert site.balancing()


def test_a_cluster_that_was_paused_after_a_killed_restart_starts_again(site):
    site.deploy_once()
    site.kill_at("restart db-", playbook="restart")
    site.expire_lock()
    site.run(paused="true")
    site.run()
    assert site.balancing()


@long
def test_a_shard_that_breaks_while_it_drains_is_mended_and_then_removed(fresh):
    first, second = replset(size=1), replset(name="rs1", size=1)
    fragile = second | {"hook_script": {"script": "[[ ! -e /data/db/broken ]]"}}
    small = {"size": 1, "storage": {"size": "1Gi"}, "configuration": {"setParameter": QUICK_MOVES}}
    fresh.variables |= {"replsets": [first, fragile], "config_server": small, "mongos": {"size": 1}}
    fresh.run()
    fresh.mongo("mongos", {"enableSharding": "shop", "primaryShard": "rs1"})
    fresh.mongo("mongos", {"shardCollection": "shop.spread", "key": {"_id": "hashed"}})
    fresh.mongo("mongos", {"insert": "spread", "documents": [{"_id": number} for number in range(50)]}, "shop")
    fresh.mongo("mongos", {"removeShard": "rs1"})
    fresh.kubectl("exec", "db-rs1-0", "--", "bash", "-c", "touch /data/db/broken; kill 1")
    eventually(lambda: "CrashLoopBackOff" in fresh.kubectl("get", "pods"))
    fresh.variables["replsets"][1] = second | {"state": "absent"}
    assert "Deploy without state: absent" in fresh.fails(timeout=20)
    fresh.variables["replsets"][1] = second
    fresh.variables["balancer"] = {"window": {"start": "00:00", "stop": "23:59"}}
    outcome = fresh.run()
    assert (
        "Shard rs1 goes on draining" in outcome.output and "let the balancer work from 00:00 to 23:59" in outcome.steps
    )
    fresh.variables["replsets"][1], fresh.variables["balancer"] = second | {"state": "absent"}, {"window": False}
    fresh.run()
    assert fresh.info()["shards"] == ["rs0"] and len(fresh.documents("mongos", "shop", "spread")) == 50


def test_a_shard_is_added_and_another_is_drained_without_losing_a_document(site):
    with site.server("mongos") as router:
        router.run({"enableSharding": "shop", "primaryShard": "rs1"}, seconds=60)
        router.run({"shardCollection": "shop.spread", "key": {"_id": "hashed"}}, seconds=60)
        for collection in ("spread", "whole"):
            router.run({"insert": collection, "documents": [{"_id": number} for number in range(500)]}, "shop", 60)
        router.run({"drop": "things"}, "app", seconds=60)
        router.run({"insert": "writes", "documents": [{}]}, "app", seconds=60)
        # The writer's own collection has to move, too.
        router.run({"movePrimary": "app", "to": "rs1"}, seconds=60)
    with site.edited():
        site.variables["replsets"] = [site.rs0, replset(name="rs2")]
        assert "To remove a shard, list it with state: absent" in site.refused()
    site.variables["replsets"] = [site.rs0, replset(name="rs1", size=1, state="absent"), replset(name="rs2", size=1)]
    with site.writer():
        output = site.kill_at("move database")  # The collections have moved by then.
        site.expire_lock()
        output += site.run().output
    assert "shard rs1 still holds" in output and "move database shop" in output
    assert site.info()["shards"] == ["rs0", "rs2"]
    for collection in ("spread", "whole"):
        with site.server("mongos") as router:
            assert sorted(document["_id"] for document in router.find("shop", collection)) == list(range(500))
    assert [name for name in site.all("statefulset,service,pdb,configmap") if "rs1" in name] == []
    assert "mongod-data-db-rs1-0" in site.all("pvc")
    del site.variables["replsets"][1]
    assert site.run().changed == 0
