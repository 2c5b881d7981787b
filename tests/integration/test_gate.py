"""What the executor refuses before any write, and the ways out of unfinished work."""

import json
import re
import signal
import time
from dataclasses import asdict

import pytest

from integration.api_proxy import proxied
from integration.harness import IMAGE, eventually, lab_only, long, replset
from integration.stranding import HOLDING_HOOK, await_alone, hold
from plugins.module_utils._base.errors import Failure
from plugins.module_utils._kubernetes.lock import LEASE_SECONDS
from plugins.module_utils._model.layout import Layout

pytestmark = lab_only
RECORD = "db-mongodb-record"
APP = {"name": "app", "roles": ["readWrite@app"], "password": "the first one"}


def plan_of(site):
    return re.search(r"plan (\w+): ", site.run("--check").output)[1]


def limited(memory):
    return {"resources": {"requests": {"memory": "100Mi"}, "limits": {"memory": memory}}}


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(replsets=[replset(**limited("1Gi"))], users=[APP, {"name": "generated"}])
    site.first = site.run(plan_id=plan_of(site))
    return site


def test_an_approved_first_deploy_makes_its_namespace_and_shows_few_skipped_tasks(site):
    assert f"create Namespace {site.namespace}" in site.first.steps
    assert site.first.skipped <= 3


def test_a_plan_approves_one_password_and_no_other(site):
    site.variables["users"][0] = APP | {"password": "the approved one"}
    approved = plan_of(site)
    with site.edited():
        site.variables["users"][0] = APP | {"password": "a sneaked one"}
        assert "mongodb_plan_id: the plan is now" in site.refused(plan_id=approved)
    site.run(plan_id=approved)
    assert site.secret("db-app-connection")["password"] == "the approved one"


def test_a_playbook_that_no_plan_binds_says_so(site):
    warning = "mongodb_plan_id binds only deploy"
    assert warning in site.run("--check", playbook="restart", plan_id="5d1e0c7b42").output
    assert warning not in site.run(plan_id="5d1e0c7b42").output


def test_an_approved_run_refuses_a_write_that_comes_up_after_its_plan(site):
    def under_lock(module, **options):
        return {f"operatorless.mongodb.{module}": options, "register": module}

    site.kubectl("delete", "pdb", "db-rs0")
    site.variables["users"].append({"name": "unapproved"})
    tasks = [
        under_lock("cluster_lock"),
        under_lock("cluster_plan", lock="{{ cluster_lock.lock }}"),
        under_lock("members", lock="{{ cluster_plan.lock }}"),
        under_lock("users", lock="{{ cluster_plan.lock }}"),
    ]
    approved = re.search(r"plan (\w+): ", site.run("--check", only="replsets").output)[1]
    output = site.play(f"-e mongodb_plan_id={approved} mongodb_only=replsets", tasks=tasks, fails=True).output
    site.variables["users"].pop()
    site.expire_lock()
    assert "which the approved plan does not have" in output
    assert "db-rs0" in site.all("pdb") and "db-unapproved-connection" not in site.all("secret")


def test_a_rollout_that_a_quota_would_strand_is_refused(site):
    site.create("ResourceQuota", "team", spec={"hard": {"limits.memory": "4500Mi"}})
    try:
        eventually(lambda: site.get("resourcequota", "team")["status"].get("used") == {"limits.memory": "3Gi"})
        with site.edited():
            site.rs0 |= limited("2Gi")
            assert "ResourceQuota team allows 4500Mi of limits.memory" in site.refused()
    finally:
        site.kubectl("delete", "resourcequota", "team")


def test_a_resync_wipes_no_claim_of_another_owner_of_another_class_or_of_a_namesake(site):
    pod = min({"db-rs0-1", "db-rs0-2"} - {site.primary()})
    resync = {"playbook": "resync", "members": pod, "confirm": "db"}
    twins = {"one": {"mongodb_name": "db"}, "two": {"mongodb_name": "db"}}
    assert "Pick one with --limit" in site.refused(hosts=twins, **resync)
    with site.edited():
        site.rs0["storage"]["class"] = "offline"
        assert "A resync cannot change that" in site.refused(**resync)
    relabel = ("label", "--overwrite", "pvc", f"mongod-data-{pod}")
    site.kubectl(*relabel, "app.kubernetes.io/instance=other")
    try:
        assert "so it is not cluster db's" in site.refused(**resync)
    finally:
        site.kubectl(*relabel, "app.kubernetes.io/instance=db")


def test_a_recovery_of_the_credentials_counts_its_restarts_and_keeps_to_the_limit(site):
    keyfile = site.get("secret", "db-mongodb-keyfile")
    site.kubectl("delete", "secret", "db-mongodb-keyfile")
    try:
        output = site.refused(playbook="recover", recover="credentials", confirm="db", allow_disruption="none")
    finally:
        kept = {key: keyfile["metadata"][key] for key in ("labels", "annotations")}
        site.create("Secret", "db-mongodb-keyfile", metadata=kept, data=keyfile["data"])
    assert "mongodb_allow_disruption is 'none', but the plan needs to: delete Pod db-rs0-0" in output


def test_a_lost_record_is_rebuilt(site):
    before = site.get("configmap", RECORD)["data"]
    site.kubectl("delete", "configmap", RECORD)
    assert "record the replica set's ID" in site.run().steps
    assert site.get("configmap", RECORD)["data"] == before


def test_ctrl_c_releases_the_lock_of_a_role_and_of_a_module_alone(fresh):
    fresh.rs0.update(size=1, hook_script={"script": "sleep 600"})
    play = {
        "hosts": "all",
        "connection": "local",
        "gather_facts": False,
        "tasks": [{"operatorless.mongodb.members": {}}],
    }
    (alone := fresh.folder / "alone.yml").write_text(json.dumps([play]))
    interrupt(fresh, "deploy")
    fresh.kubectl("delete", "pdb", "db-rs0")
    interrupt(fresh, alone)


def interrupt(fresh, playbook):
    # As a terminal's program has it. A shell starts background jobs with SIGINT ignored.
    with fresh.start(playbook=playbook, launcher=["env", "--default-signal=INT"]) as process:
        try:
            next(line for line in process.stdout if "wait for db-rs0-0" in line)
            assert "db-mongodb-lock" in fresh.all("lease")
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert fresh.all("lease") == {}


@long
def test_a_pod_that_runs_out_of_memory_after_it_came_back_stops_the_rollout_and_undoes_it(fresh):
    fresh.rs0 |= limited("1Gi")
    fresh.run()
    primary, uids = fresh.primary(), fresh.uids()
    fresh.rs0 |= limited("400Mi")
    process = fresh.start()
    eventually(lambda: len(fresh.replaced_since(uids)) == 2, 240)
    (first,) = fresh.replaced_since(uids) & fresh.ready()
    # In small parts, so that the kernel picks the server.
    crowd = "for _ in {1..12}; do { head -c 40M /dev/zero; sleep 15; } | tail >/dev/null & done; wait"
    fresh.kubectl("exec", first, "--", "bash", "-c", crowd, check=False)
    output = fresh.finish(process, fails=True).output
    assert f"Pod {first} ran out of memory" in output and "The template of db-rs0 was put back" in output
    assert fresh.uids()[primary] == uids[primary]
    limits = {pod["spec"]["containers"][0]["resources"]["limits"]["memory"] for pod in fresh.all("pod").values()}
    assert (limits, len(fresh.ready())) == ({"1Gi"}, 3)


@long
def test_clients_get_their_time_for_a_new_ca_once_though_the_next_write_meets_a_conflict(fresh):
    conflicts = []

    def judge(method, path):
        return (conflicts.pop(), False) if conflicts and method == "PATCH" and "/secrets/" in path else (None, True)

    fresh.rs0["size"] = 1
    fresh.variables["tls"] = {"trust_delay": 3}
    fresh.run()
    with proxied(fresh.folder, judge) as (_proxy, env), fresh.start(playbook="rotate", rotate="ca", env=env) as process:
        next(line for line in process.stdout if "give clients 3 s" in line)
        conflicts.append(409)
        assert "give clients" not in fresh.finish(process).output
    assert (conflicts, fresh.login()) == ([], ["root@admin"])


@long
def test_a_recovery_that_plans_again_spares_the_pods_that_it_has_replaced(fresh):
    deleted = []

    def judge(method, path):
        if method == "DELETE" and (pod := re.search(r"/pods/([\w-]+)\?$", path)):
            if pod[1] == "db-rs0-2" and len(fresh.replaced_since(uids)) < 2:
                return 409, False
            deleted.append((pod[1], fresh.uids().get(pod[1])))
        return None, True

    fresh.run()
    uids = fresh.uids()
    fresh.kubectl("delete", "secret", "db-mongodb-keyfile")
    with proxied(fresh.folder, judge) as (_proxy, env):
        fresh.run(playbook="recover", recover="credentials", confirm="db", env=env)
    assert {(pod, uid) for pod, uid in deleted if uid} == set(uids.items())
    assert len(fresh.ready()) == 3


def without_majority(site):
    """Two members run on, and neither they nor their successors serve."""
    site.rs0["hook_script"] = HOLDING_HOOK
    site.run()
    site.mongo("rs0", {"insert": "kept", "documents": [{"_id": 1}], "writeConcern": {"w": 3}}, "app")
    hold(site, ("db-rs0-0", "db-rs0-1"))
    site.delete_pods("db-rs0-0", "db-rs0-1")
    await_alone(site)
    return {"playbook": "recover", "recover": "majority", "members": "db-rs0-2", "confirm": "db"}


@long
def test_a_cluster_that_is_destroyed_during_a_recovery_comes_back(fresh):
    recovery = without_majority(fresh)
    assert "mongodb_allow_disruption" in fresh.fails(**recovery, allow_disruption="restart")
    assert "fencing.rs0" not in fresh.get("configmap", RECORD)["data"]
    fresh.kill_at("delete Pod", **recovery)
    fresh.expire_lock()
    assert "A recovery of a majority is unfinished" in fresh.fails(playbook="restart")
    fresh.run(playbook="destroy", confirm="db", deletion_protection="false")
    fresh.run()
    assert fresh.documents("rs0", "app", "kept") == [{"_id": 1}]
    assert (len(fresh.ready()), fresh.run().changed) == (3, 0)


@long
def test_one_rerun_finishes_a_recovery_whose_lock_it_had_to_wait_for(fresh):
    recovery = without_majority(fresh)
    fresh.kill_at("wait for the lost members to stop", **recovery)
    assert "wait for the lock" in fresh.run(**recovery).output
    fresh.run()
    assert fresh.documents("rs0", "app", "kept") == [{"_id": 1}]
    assert len(fresh.ready()) == 3


@long
def test_a_resync_that_timed_out_goes_on_with_the_same_volume(fresh):
    stall = {"failpoint.initialSyncHangBeforeCopyingDatabases": "{mode: 'alwaysOn'}", "enableTestCommands": 1}
    fresh.run()
    pod = min({"db-rs0-1", "db-rs0-2"} - {fresh.primary()})
    fresh.rs0["configuration"] = {"setParameter": stall}
    fresh.kill_at("restart db-rs0")  # The template has the failpoint now.
    fresh.expire_lock()
    resync = {"playbook": "resync", "members": pod, "confirm": "db"}
    eventually(lambda: len(fresh.ready()) == 3)
    assert "Gave up" in fresh.fails(**resync, timeout=60)
    claim = fresh.get("pvc", f"mongod-data-{pod}")["metadata"]["uid"]
    with fresh.start(**resync) as process:
        next(line for line in process.stdout if f"wait for {pod}" in line)
        fresh.mongo(pod, {"configureFailPoint": "initialSyncHangBeforeCopyingDatabases", "mode": "off"})
        fresh.finish(process)
    assert fresh.get("pvc", f"mongod-data-{pod}")["metadata"]["uid"] == claim
    assert len(fresh.ready()) == 3


@long
def test_a_resync_tells_of_a_deleted_claim_although_its_pod_had_to_wait(fresh):
    def judge(method, path):
        """A slow look and a slow first write leave the look too old for the second."""
        if "/persistentvolumeclaims" in path and not deleted:
            deleted.extend([path] * (method == "DELETE"))
            time.sleep(LEASE_SECONDS - 2 if deleted else 2.5)
        return None, True

    fresh.run()
    pod, deleted = min({"db-rs0-1", "db-rs0-2"} - {fresh.primary()}), []
    with proxied(fresh.folder, judge) as (_proxy, env):
        fresh.env |= env
        steps = fresh.module("members", {"action": "resync", "pods": pod, "confirm": "db"})["steps"]
    assert f"delete claim mongod-data-{pod}, which goes when {pod} next stops" in steps
    assert len(fresh.ready()) == 3


@long
def test_no_write_is_acknowledged_on_the_word_of_a_member_whose_volume_is_going(fresh):
    fresh.rs0 |= {"quiesce_period": 15, "configuration": {"setParameter": {"enableTestCommands": 1}}}
    fresh.run()
    before, (going, lagging) = fresh.members(), sorted(fresh.members().keys() - {fresh.primary()})
    insert = {"insert": "kept", "documents": [{}], "writeConcern": {"w": "majority", "wtimeout": 4000}}
    process = fresh.start(playbook="resync", members=going, confirm="db")
    try:
        eventually(lambda: "deletionTimestamp" in fresh.get("pod", going)["metadata"])
        fresh.mongo(lagging, {"configureFailPoint": "stopReplProducer", "mode": "alwaysOn"})
        time.sleep(2)  # For the batch that it was waiting for.
        with pytest.raises(Failure, match="did not meet its write concern: waiting for replication timed out"):
            fresh.mongo("rs0", insert, "app")
    finally:
        fresh.mongo(lagging, {"configureFailPoint": "stopReplProducer", "mode": "off"})
        fresh.finish(process)
    assert fresh.members() == before


@long
def test_a_pod_that_misses_its_sigterm_is_waited_for_beyond_the_timeout(fresh):
    deaf = {"name": "deaf", "image": IMAGE, "command": ["sleep", "infinity"]}  # Process 1, with no handler.
    fresh.rs0 = replset(size=1, sidecars=[deaf], termination_grace_period_seconds=45)
    fresh.run()
    fresh.kubectl("delete", "secret", "db-mongodb-keyfile")
    fresh.run(playbook="recover", recover="credentials", confirm="db", timeout=35)
    fresh.run(paused="true", timeout=35)
    assert fresh.all("pod") == {}


@long
def test_the_only_member_gets_a_new_claim_once_the_size_is_raised(fresh):
    fresh.rs0["size"], resync = 1, {"playbook": "resync", "members": "db-rs0-0", "confirm": "db"}
    fresh.run()
    fresh.keep(1)
    fresh.kubectl("delete", "pvc", "mongod-data-db-rs0-0", "--wait=false")
    assert "Raise the size and deploy" in fresh.refused(**resync)
    fresh.rs0["size"] = 3
    fresh.run()
    fresh.run(**resync)
    assert "deletionTimestamp" not in fresh.get("pvc", "mongod-data-db-rs0-0")["metadata"]
    assert fresh.documents("rs0", "app", "kept") == [{"_id": 1}]


@long
def test_a_claim_that_was_deleted_by_hand_prevents_a_pause_and_is_refilled_first(fresh):
    fresh.run()
    fresh.keep(1)
    pod, other = fresh.primary(), min(fresh.members().keys() - {fresh.primary()})
    fresh.kubectl("delete", "pvc", f"mongod-data-{pod}", "--wait=false")
    assert f"mongodb_members={pod}" in fresh.refused(paused="true")
    assert f"mongodb_members={pod}" in fresh.refused(playbook="resync", members=other, confirm="db")
    outcome = fresh.run(playbook="resync", members=f"{other},{pod}", confirm="db")
    assert outcome.named("delete the volume of") == [pod, other]
    assert fresh.documents("rs0", "app", "kept") == [{"_id": 1}]


@long
def test_a_cluster_runs_and_restarts_under_the_names_of_a_recorded_layout(fresh):
    layout = Layout(
        service="{cluster}-{component}-all",
        statefulsets={"mongod": "{service}-data"},
        pod_labels={"app": "theirs"},
        claim_template="datadir",
        data_path="/theirs",
        keyfile_secret="{cluster}-login",
        keyfile_key="key",
    )
    labels = {"app.kubernetes.io/managed-by": "operatorless.mongodb", "app.kubernetes.io/instance": "db"}
    fresh.create_namespace().create(
        "ConfigMap", RECORD, metadata={"labels": labels}, data={"names": json.dumps(asdict(layout))}
    )
    fresh.rs0["size"] = 1
    fresh.run()
    assert fresh.all("pvc").keys() == {"datadir-db-rs0-all-data-0"}
    assert "WiredTiger" in fresh.kubectl("exec", "db-rs0-all-data-0", "--", "ls", "/theirs")
    fresh.run(playbook="restart")
    assert (fresh.probe()["with_secret"], fresh.info()["healthy"], fresh.run().changed) == ("hello", True, 0)
