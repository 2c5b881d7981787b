"""A recovery that begins before the survivors have noticed the loss."""

import pytest

from integration.firewall import dropping
from integration.harness import eventually, lab_only, long
from integration.stranding import HOLDING_HOOK, forbid_pods, hold
from plugins.module_utils._base.errors import Transient

pytestmark = lab_only
# So that the run begins well before the next heartbeat, however busy the machine is.
SLOW = {"heartbeatIntervalMillis": 12_000, "electionTimeoutMillis": 25_000}


def stop_for_good(site, pods):
    """Their pods stay, so a heartbeat is refused at once."""
    for pod in pods:
        with pytest.raises(Transient):
            site.mongo(pod, {"shutdown": 1, "force": True, "timeoutSecs": 0})


def last_heartbeats(site, pod):
    return {member.get("lastHeartbeat") for member in site.mongo(pod, {"replSetGetStatus": 1})["members"]} - {None}


@pytest.mark.parametrize("left", ["primary", pytest.param("secondary", marks=long)])
def test_the_one_member_that_is_left_takes_writes_after_one_run(fresh, left):
    fresh.rs0["hook_script"] = HOLDING_HOOK
    fresh.run()
    fresh.keep(1, w=3)
    config = fresh.mongo("rs0", {"replSetGetConfig": 1})["config"]
    slowed = config | {"version": config["version"] + 1, "settings": config["settings"] | SLOW}
    fresh.mongo("rs0", {"replSetReconfig": slowed})
    pods, primary = set(fresh.all("pod")), fresh.primary()
    survivor = primary if left == "primary" else min(pods - {primary})
    hold(fresh, pods - {survivor})
    earlier = last_heartbeats(fresh, survivor)
    eventually(lambda: not last_heartbeats(fresh, survivor) & earlier)
    stop_for_good(fresh, pods - {survivor})

    steps = fresh.run(playbook="recover", recover="majority", members=survivor, confirm="db").steps
    assert steps.count("wait for heartbeats to show which members are left") == 1
    assert steps[-1] == "run deploy to bring the other members back"
    fresh.keep(2)
    assert fresh.documents(survivor, "app", "kept") == [{"_id": 1}, {"_id": 2}]


@long
def test_servers_that_are_still_stopping_make_no_majority(fresh):
    fresh.rs0["quiesce_period"] = 10
    fresh.run()
    fresh.keep(1, w=3)
    survivor = fresh.primary()
    forbid_pods(fresh)
    fresh.kubectl("delete", "pod", *set(fresh.all("pod")) - {survivor}, "--wait=false")

    fresh.run(playbook="recover", recover="majority", members=survivor, confirm="db")
    assert list(fresh.members()) == [survivor]
    fresh.keep(2)
    assert fresh.documents(survivor, "app", "kept") == [{"_id": 1}, {"_id": 2}]


@long
def test_a_primary_that_only_receives_heartbeats_is_left_alone(fresh):
    fresh.run()
    primary, term = fresh.primary(), fresh.term()

    def health():
        return sorted(member["health"] for member in fresh.mongo(primary, {"replSetGetStatus": 1})["members"])

    with dropping(f"ip saddr {fresh.get('pod', primary)['status']['podIP']} tcp dport 27017"):
        eventually(lambda: health() == [0, 0, 1])
        outcome = fresh.run(playbook="recover", recover="majority", confirm="db")
        assert (outcome.steps[-1], outcome.changed) == ("every replica set has a primary", 0)
        assert (fresh.primary(), fresh.term(), health()) == (primary, term, [0, 0, 1])
