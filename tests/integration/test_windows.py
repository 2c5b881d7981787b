"""A maintenance window, and a delayed member beside it."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from integration.harness import eventually, lab_only, long, replset

pytestmark = [lab_only, pytest.mark.timeout(1800)]
ROLLED = {"script": "echo rolled"}


def window(opens, seconds=3600):
    start = datetime.now(UTC) + timedelta(seconds=opens)
    return {"schedule": f"{start.minute} {start.hour} * * *", "duration": f"{seconds + start.second}s"}


def deferred(outcome):
    return [found[1] for step in outcome.steps if (found := re.fullmatch("defer until .*? UTC: (.*)", step))]


def run_until_closed(site, **options):
    """The window is open for the first restart, and no longer than one takes."""
    for seconds in (20, 35, 60, 100):
        site.variables["maintenance_window"], uids = window(-60, 60 + seconds), site.uids()
        outcome = site.finish(site.start(**options), seconds=900)
        if site.replaced_since(uids):
            return outcome
    pytest.fail("no window was long enough")


def test_outside_it_a_deploy_does_what_disturbs_nobody(fresh):
    site = fresh.confined()
    site.variables["maintenance_window"] = window(7200)
    site.run()
    uids, template = site.uids(), site.get("statefulset", "db-rs0")["spec"]["template"]
    site.rs0 |= {"hook_script": ROLLED, "configuration": {"setParameter": {"cursorTimeoutMillis": 5000}}}
    site.variables["users"] = [{"name": "shop", "roles": ["readWrite@app"]}]
    with site.writer():
        planned, done = site.run("--check"), site.run(allow_disruption="none")
        assert deferred(planned) == deferred(done) and "restart db-rs0-2: its hook changed" in deferred(done)
        would = [step.removeprefix("would ") for step in planned.steps if step.startswith("would ")]
        assert would == [step for step in done.steps if not step.startswith(("defer ", "plan "))]
        assert site.login("shop") == ["readWrite@app"] and site.replaced_since(uids) == set()
        assert site.get("statefulset", "db-rs0")["spec"]["template"] == template and site.run().changed == 0
        status = site.status(fail_on="drift,unhealthy")[1]["db"]
        assert (status["state"], status["drift"], status["deferred"]) == ("deferred", [], deferred(done))


@long
def test_outside_it_a_deploy_gives_back_the_vote_that_a_move_had_suspended(fresh):
    fresh.run()
    before, pod = fresh.members(), max(fresh.members().keys() - {fresh.primary()})
    config = fresh.mongo("rs0", {"replSetGetConfig": 1})["config"]
    for member in (member for member in config["members"] if member["host"].startswith(f"{pod}.")):
        member |= {"votes": 0, "priority": 0, "tags": {"operatorless-suspended": "1.0"}}
    fresh.mongo("rs0", {"replSetReconfig": config | {"version": config["version"] + 1}})
    fresh.variables["maintenance_window"], uids = window(7200), fresh.uids()
    fresh.rs0["storage"]["class"] = "offline"
    assert f"give {pod} its vote back" in fresh.run(confirm="db").steps
    assert (fresh.members(), fresh.replaced_since(uids), fresh.run(confirm="db").changed) == (before, set(), 0)


@long
def test_a_sharded_rollout_stops_at_its_end_and_a_member_that_is_down_does_not_wait(fresh):
    site = fresh.confined()
    site.variables |= {"config_server": {"storage": {"size": "1Gi"}}, "mongos": {}}
    site.run()
    with site.writer():
        uids, site.variables["member_defaults"] = site.uids(), {"hook_script": ROLLED}
        site.variables["users"] = [{"name": "shop", "roles": ["readWrite@app"]}]
        outcome = run_until_closed(site)
        assert "stop here, because the maintenance window is closed" in outcome.steps and deferred(outcome)
        assert site.replaced_since(uids) < {"db-cfg-0", "db-cfg-1", "db-cfg-2"} and site.ready() == uids.keys()
        assert site.balancing() and site.login("shop") == ["readWrite@app"] and site.run().changed == 0

        uids, pod = site.uids(), min({"db-rs0-1", "db-rs0-2"} - {site.primary()})
        site.kubectl("set", "image", f"pod/{pod}", "mongod=lab.invalid/mongo:missing")
        eventually(lambda: "BackOff" in str(site.get("pod", pod)["status"]))
        site.run()
        assert site.replaced_since(uids) == {pod} and site.ready() == uids.keys()

        site.variables["maintenance_window"] = [window(7200), window(-60)]
        assert site.status()[1]["db"]["state"] == "drifted"
        plan_id = re.search(r"plan (\w+):", site.run("--check").output)[1]
        site.finish(site.start(plan_id=plan_id), seconds=900)
    assert [site.lines(pod, "rolled") for pod in uids] == [["rolled"]] * 8 and site.run().changed == 0


@long
def test_a_delayed_member_holds_nothing_up_and_keeps_the_past(fresh):
    site = fresh.confined()
    site.rs0 = replset(hidden={"secondary_delay_secs": 3600})
    site.variables["backup"] = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    site.run()
    site.keep("too new")
    with site.writer():
        site.variables["member_defaults"] = {"hook_script": ROLLED}
        site.run()
        site.run(playbook="backup")
        site.run(playbook="rotate", rotate="passwords", rotate_users="monitor")
    assert site.members()["db-rs0-hidden-0"]["secondaryDelaySecs"] == 3600 and site.run().changed == 0
    assert site.documents("db-rs0-hidden-0", "app", "kept") == []
    for env in ({}, site.account("observe")):
        output, found = site.status(env=env)
        assert found["db"]["state"] == "ok" and "secondary (delayed 60 min)  0 s" in output
    assert "hidden" not in site.run("--check", playbook="resync", confirm="db").output
    site.rs0["hidden"]["secondary_delay_secs"] = 1
    assert site.run().named("restart") == []
    eventually(lambda: site.documents("db-rs0-hidden-0", "app", "kept"))


@long
def test_a_rollout_tolerates_the_lag_that_it_is_told_to(fresh):
    site = fresh.confined()
    site.run()
    behind, other = sorted(site.ready() - {site.primary()})
    site.mongo(behind, {"fsync": 1, "lock": True})
    try:
        with site.writer():
            eventually(lambda: any((one["lag"] or 0) > 3 for one in site.info()["replsets"]["rs0"]["members"]))
            assert f"wait for {behind} to catch up" in site.fails(playbook="restart", members=other, timeout=10)
        planned = site.run("--check", playbook="restart", members=other, max_replication_lag=3600)
        assert planned.steps[0].startswith(f"would restart {other}")
    finally:
        site.mongo(behind, {"fsyncUnlock": 1})
