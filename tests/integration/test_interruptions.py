"""Runs that are killed, cut off or doubled."""

import time
from collections import Counter

from integration.api_proxy import proxied
from integration.harness import eventually, lab_only, long, replset
from integration.proxy import relayed
from integration.shop import states


@long
def test_a_first_deploy_killed_at_any_point_is_finished_by_the_next(fresh):
    """Each run is killed as it begins a later step than the one before."""
    points = [
        "create Secret db-ssl",
        "create StatefulSet",
        "initiate",
        "with no vote",
        "give db-rs0-1 its vote",
        "create user monitor",
    ]
    for point in points:
        fresh.kill_at(point)
        if point != points[-1]:
            fresh.expire_lock()
    # The last one's lock is left to expire by itself.
    fresh.kubectl("delete", "pdb", "db-rs0")
    assert "wait for the lock, which is held by process" in fresh.run().output
    assert [member["votes"] for member in fresh.members().values()] == [1, 1, 1]
    assert [user["user"] for user in fresh.mongo("rs0", {"usersInfo": 1})["users"]] == ["admin", "monitor"]
    assert fresh.run().changed == 0


@long
def test_a_killed_playbook_stops_writing_and_a_live_one_keeps_others_out(fresh):
    fresh.rs0.update(size=1, hook_script={"script": "until [[ -e /tmp/go ]]; do sleep 0.2; done"})
    with fresh.start() as first:
        try:
            eventually(lambda: "db-rs0-0" in fresh.all("pod"))
            assert f"process {first.pid} on " in fresh.fails(timeout=1)
        finally:
            first.kill()
    fresh.kubectl("exec", "db-rs0-0", "--", "touch", "/tmp/go")
    eventually(lambda: "Waiting for connections" in fresh.kubectl("logs", "db-rs0-0"))
    time.sleep(4)
    assert fresh.info()["replsets"]["rs0"]["members"][0]["state"] == "uninitiated"
    assert fresh.ready() == set()


@long
def test_a_run_that_loses_its_lock_stops_writing(fresh):
    fresh.rs0.update(size=1, hook_script={"script": "sleep 8"})
    process = fresh.start()
    eventually(lambda: "db-rs0" in fresh.all("pdb"))
    fresh.patch("lease", "db-mongodb-lock", {"spec": {"holderIdentity": "someone else"}})
    outcome = fresh.finish(process, fails=True)
    assert "This run lost its lock" in outcome.output
    assert outcome.named("initiate") == []
    assert fresh.get("lease", "db-mongodb-lock")["spec"]["holderIdentity"] == "someone else"


@lab_only
def test_a_wait_outlives_stalled_and_cut_connections(fresh):
    fresh.variables["replsets"] = [replset(size=1, hook_script={"script": "sleep 4"})]
    with relayed(fresh.folder) as (relay, env):
        process = fresh.start(env=env)
        eventually(lambda: "db-rs0" in fresh.all("pdb"))
        assert relay.cut() > 0
        time.sleep(1)
        assert relay.stall() > 0
        fresh.finish(process)
    assert fresh.ready() == {"db-rs0-0"}


@lab_only
def test_a_recreation_that_loses_every_race_gives_up_and_the_next_run_finishes_it(fresh):
    fresh.variables["replsets"] = [replset(size=1)]
    fresh.run()
    fresh.rs0["storage"] = {"size": "2Gi"}

    def judge(method, path):
        return (409, False) if method == "DELETE" and "/statefulsets/" in path else (None, True)

    with proxied(fresh.folder, judge) as (_proxy, env):
        assert "Gave up after 30 s" in fresh.finish(fresh.start(env=env, timeout=30), fails=True, seconds=200).output
    fresh.run()
    assert "2Gi" in str(fresh.get("statefulset", "db-rs0")["spec"]["volumeClaimTemplates"])
    assert "db-rs0-saved-statefulset" not in fresh.all("configmap")


@lab_only
def test_a_rotation_and_a_backup_ride_out_lost_replies_and_do_nothing_twice(fresh):
    backup = {"engine": "mongodump", "storage": {"volume": {"size": "400Mi"}}}
    fresh.variables |= {"replsets": [replset(size=1)], "backup": backup}
    fresh.run()
    seen = Counter()

    def judge(method, path):
        request = (method, path.partition("?")[0].rpartition("/")[2])
        seen[request] += 1
        if request == ("GET", "portforward") and seen[request] % 3 == 1:  # A login takes two.
            return 429, False
        # Five lost replies outlast the client's own patience, so that the run plans again.
        lost = {("PATCH", "db-mongodb-keyfile"): 5, ("POST", "jobs"): 1}.get(request, 0)
        return 500 if seen[request] <= lost else None, True

    with proxied(fresh.folder, judge) as (_proxy, env):
        phases = fresh.run(playbook="rotate", rotate="keyfile", env=env).steps
        fresh.run(playbook="backup", env=env)
    assert [step.split()[0] for step in phases if step.startswith(("add", "take", "restart"))] == [
        *("add", "restart", "take", "restart")
    ]
    assert (list(states(fresh).values()), fresh.all("job")) == (["done"], {})
