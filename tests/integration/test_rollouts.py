"""Changes that replace pods, made beside a writer."""

import json
import re

import pytest

from integration.harness import eventually, long, replset

PODS = {"db-rs0-0", "db-rs0-1", "db-rs0-2"}


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(replsets=[replset(hook_script={"script": "echo 'hook: one'"})])
    site.run()
    return site


def test_the_plan_binds_the_run_which_costs_one_election(site):
    site.rs0["hook_script"] = {"script": "echo 'hook: two'"}
    plan = re.search(r"plan (\w+): \d+ steps, 3 restarts, 1 election, nothing irreversible", site.run("--check").output)
    assert "mongodb_allow_disruption is 'restart'" in site.refused(allow_disruption="restart")
    with site.edited():
        site.rs0["env"] = {"SNEAKED": "in"}
        assert "mongodb_plan_id: the plan is now" in site.refused(plan_id=plan[1])
    term, primary = site.term(), site.primary()
    with site.writer():
        outcome = site.run(plan_id=plan[1])
    restarted = outcome.named("restart")
    assert (sorted(restarted), restarted[-1], site.term()) == (sorted(PODS), primary, term + 1)
    assert f"restart {primary}: its hook changed" in outcome.steps
    assert outcome.skipped <= 3
    assert all(site.lines(pod, "hook:") == ["hook: two"] for pod in PODS)
    assert len([name for name in site.all("configmap") if "hookscript" in name]) == 1


@pytest.mark.parametrize(
    ("change", "evidence"),
    [
        pytest.param({"image": "lab.invalid/nonesuch:1"}, "ImagePullBackOff", marks=long),
        ({"hook_script": {"script": "echo 'cannot reach the vault'; exit 1"}}, "cannot reach the vault"),
        pytest.param({"configuration": {"net": {"nonesuch": 1}}}, "Unrecognized option: net.nonesuch", marks=long),
    ],
    ids=["image", "hook", "configuration"],
)
def test_a_bad_change_stops_at_one_pod_and_undoes_itself(site, change, evidence):
    uids, term, template = site.uids(), site.term(), site.get("statefulset", "db-rs0")["spec"]["template"]
    with site.edited(), site.writer():
        (site.variables if "image" in change else site.rs0).update(change)
        output = site.fails()
    assert evidence in output and "The template of db-rs0 was put back" in output
    assert (len(site.replaced_since(uids)), site.ready(), site.term()) == (1, PODS, term)
    assert site.get("statefulset", "db-rs0")["spec"]["template"] == template
    assert {step.split()[1] for step in site.run("--check").steps if step.startswith("would")} <= {"delete"}


def test_a_pod_left_on_a_bad_image_is_mended_and_the_budget_guards_the_rest(site):
    def evict(pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        url = f"/api/v1/namespaces/{site.namespace}/pods/{pod}/eviction?dryRun=All"
        return site.kubectl("create", "--raw", url, "-f", "-", stdin=json.dumps(eviction), check=False)

    primary, uids = site.primary(), site.uids()
    assert "Success" in evict(primary)
    with site.edited():
        site.variables["image"] = "lab.invalid/nonesuch:1"
        site.kill_at("to be ready")
    site.expire_lock()
    eventually(lambda: "lab.invalid/nonesuch" in site.kubectl("get", "pods", "-o", "json"))
    assert "disruption budget" in evict(primary)
    with site.writer():
        site.run()
    assert (len(site.replaced_since(uids)), site.ready()) == (1, PODS)


def test_a_killed_rollout_is_finished_without_restarting_a_pod_twice(site):
    site.rs0 |= {"resources": {"requests": {"memory": "200Mi"}}, "configuration": "net.maxIncomingConnections: 900"}
    uids, term = site.uids(), site.term()
    with site.writer():
        site.kill_at("step down")
        site.expire_lock()
        halfway = site.uids()
        assert len(site.replaced_since(uids)) == 2
        assert "its configuration and resources changed" in site.run().output
    assert site.replaced_since(halfway) == {pod for pod in PODS if halfway[pod] == uids[pod]}
    assert site.term() == term + 1


def test_restart_takes_down_no_voter_while_a_secondary_lags(site):
    lagging, other = sorted(PODS - {site.primary()})
    uids = site.uids()
    with site.writer(), site.server(lagging) as server:
        server.run({"fsync": 1, "lock": True}, seconds=30)
        try:
            eventually(lambda: max(member["lag"] or 0 for member in site.info()["replsets"]["rs0"]["members"]) > 3)
            output = site.fails(playbook="restart", members=other, timeout=5)
        finally:
            server.run({"fsyncUnlock": 1})
        assert f"wait for {lagging} to catch up" in output and "s behind the primary" in output
        assert site.replaced_since(uids) == set()
        site.run(playbook="restart", members=other)
    assert site.replaced_since(uids) == {other}


def test_switchover_moves_the_primary_to_the_member_named(site):
    successor, uids, term = max(PODS - {site.primary()}), site.uids(), site.term()
    with site.writer():
        site.run(playbook="switchover", members=successor)
    assert (site.primary(), site.term(), site.replaced_since(uids)) == (successor, term + 1, set())
    assert site.run(playbook="switchover", members=successor).changed == 0


@long
def test_resync_needs_confirming_goes_primary_last_and_leaves_nothing_armed(site):
    def claims():
        return {claim["metadata"]["uid"] for claim in site.all("pvc").values()}

    site.run()  # An earlier test's failed rollout leaves its ConfigMap for the next deploy to delete.
    assert "mongodb_confirm" in site.refused(playbook="resync")
    before, primary = claims(), site.primary()
    with site.writer():
        outcome = site.run(playbook="resync", confirm="db")
    assert outcome.named("delete the volume of")[-1] == primary
    after = claims()
    assert (len(after), before & after) == (3, set())
    assert site.run().changed == 0
