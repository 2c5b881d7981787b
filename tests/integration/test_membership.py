"""Members come, go and change, beside a writer."""

import pytest

from integration.harness import eventually, long


def hook(word):
    return {"hook_script": {"script": f"echo 'hook: {word}'"}}


def groups():
    return {
        "hidden": {"votes": 1, "tags": {"use": "reports"}, **hook("hidden")},
        "nonvoting": hook("nonvoting"),
        "arbiter": hook("arbiter"),
    }


@pytest.fixture(scope="module")
def site(new_site):
    return new_site()


@pytest.fixture
def without_groups(site):
    with site.arranged():
        site.rs0 = {key: value for key, value in site.rs0.items() if key not in groups()} | {"size": 3}


@pytest.fixture
def with_groups(site):
    with site.arranged():
        site.rs0 = groups() | site.rs0 | {"size": 3}


def configs(site):
    return {
        pod.removeprefix("db-rs0-"): (member["votes"], member["priority"]) for pod, member in site.members().items()
    }


def test_five_to_one_to_three_removes_members_before_pods_and_keeps_a_primary(site):
    with site.arranged():
        site.rs0["size"] = 5
    with site.writer():
        site.run(playbook="switchover", members="db-rs0-4")
        site.rs0["size"] = 1
        steps = site.run().steps
        assert steps.index("remove db-rs0-4 from the replica set") < steps.index("scale db-rs0 from 5 to 1")
        assert (configs(site), site.all("pod").keys(), len(site.all("pvc"))) == ({"0": (1, 1)}, {"db-rs0-0"}, 5)
        site.rs0["size"] = 3
        site.run()
    assert configs(site) == dict.fromkeys("012", (1, 1))
    assert site.get("pdb", "db-rs0")["spec"]["minAvailable"] == 2


@pytest.mark.usefixtures("without_groups")
def test_every_kind_of_member_joins_with_its_own_hook_after_a_pending_rollout(site):
    site.rs0 |= {"annotations": {"release": "2"}, **groups()}
    assert "would pin the default write concern to {w: majority}" in site.run("--check").steps
    term = site.term()
    with site.writer():
        steps = [step.split()[0] for step in site.run().steps]
    assert "restart" in steps[: steps.index("scale")] and "restart" not in steps[steps.index("scale") :]
    assert site.term() == term + 1
    members = site.members()
    assert configs(site) == dict.fromkeys("012", (1, 1)) | {"hidden-0": (1, 0), "nv-0": (0, 0), "arbiter-0": (1, 0)}
    assert members["db-rs0-hidden-0"]["hidden"] and members["db-rs0-hidden-0"]["tags"] == {"use": "reports"}
    assert members["db-rs0-arbiter-0"]["arbiterOnly"]
    assert {pod: lines for pod in members if (lines := site.lines(pod, "hook:"))} == {
        "db-rs0-hidden-0": ["hook: hidden"],
        "db-rs0-nv-0": ["hook: nonvoting"],
        "db-rs0-arbiter-0": ["hook: arbiter"],
    }
    assert site.get("pdb", "db-rs0")["status"]["expectedPods"] == 5


@pytest.mark.usefixtures("with_groups")
def test_only_the_groups_affected_restart(site):
    site.rs0["hidden"] |= hook("edited")
    site.rs0["arbiter"] |= {"resources": {"limits": {"memory": "1Gi"}}}
    uids = site.uids()
    with site.writer():
        site.run(allow_disruption="restart")
    assert site.replaced_since(uids) == {"db-rs0-hidden-0", "db-rs0-arbiter-0"}


@pytest.mark.usefixtures("with_groups")
def test_pods_that_outlived_their_statefulset_are_adopted_and_keep_running(site):
    uids = site.uids()
    site.kubectl("delete", "statefulset", "db-rs0", "--cascade=orphan")
    site.run(allow_disruption="none")
    assert (site.uids(), site.get("statefulset", "db-rs0")["spec"]["replicas"]) == (uids, 3)


@pytest.mark.usefixtures("with_groups")
def test_removed_groups_leave_only_their_claims(site):
    with site.writer():
        for kind in ("hidden", "nonvoting", "arbiter"):
            del site.rs0[kind]
        site.run()
    assert configs(site) == dict.fromkeys("012", (1, 1))
    left = site.all("statefulset,pod,service,configmap,pdb")
    assert [name for name in left if any(word in name for word in ("hidden", "-nv", "nonvoting", "arbiter"))] == []
    assert "mongod-data-db-rs0-hidden-0" in site.all("pvc")
    assert site.run().changed == 0


@long
def test_dead_members_can_be_removed_though_they_cost_the_write_majority(fresh):
    broken = {"script": "[[ ! -e /data/db/broken ]]"}
    fresh.rs0 |= {"size": 4, "arbiter": {}, "hook_script": broken}
    fresh.run()
    for pod in ("db-rs0-2", "db-rs0-3"):
        fresh.kubectl("exec", pod, "--", "bash", "-c", "touch /data/db/broken; kill 1", check=False)
    eventually(lambda: all(fresh.lines(pod, "The hook failed") for pod in ("db-rs0-2", "db-rs0-3")))
    fresh.rs0["size"] = 2
    fresh.run(allow_unsafe="true")
    assert configs(fresh) == {"0": (1, 1), "1": (1, 1), "arbiter-0": (1, 0)}
    assert (
        fresh.mongo("rs0", {"insert": "after", "documents": [{}], "writeConcern": {"w": "majority"}}, "app")["n"] == 1
    )


@long
@pytest.mark.usefixtures("without_groups")
def test_priorities_follow_the_inventory_and_not_a_hand(site):
    favourite = 1 if site.primary() != "db-rs0-1" else 2
    site.rs0["overrides"] = {favourite: {"priority": 5}}
    with site.writer():
        site.run()
        assert site.primary() == f"db-rs0-{favourite}"
        config = site.mongo("rs0", {"replSetGetConfig": 1})["config"]
        config["members"][0] |= {"priority": 0, "votes": 0, "tags": {"by": "hand"}}
        site.mongo("rs0", {"replSetReconfig": config | {"version": config["version"] + 1}})
        assert site.run().changed == 1
    assert configs(site) == dict.fromkeys("012", (1, 1)) | {str(favourite): (1, 5)}
    assert site.members()["db-rs0-0"]["tags"] == {}
