"""Bringing back a replica set that has lost its majority."""

import random
from dataclasses import replace
from itertools import combinations

import pytest

from plugins.module_utils._base.data import merged
from plugins.module_utils._base.errors import InputError, Refusal, Transient
from plugins.module_utils._features.members.manifests.fence import fenced
from plugins.module_utils._features.recovery.plan.fencing import plan_aftermath
from plugins.module_utils._features.recovery.plan.heartbeats import check_heartbeats
from plugins.module_utils._features.recovery.plan.majority import check_names, describe_members, plan_recovery
from plugins.module_utils._model.kubernetes.meta import SET_ID
from plugins.module_utils._model.layout import DEFAULT_LAYOUT
from plugins.module_utils._model.member import Fence
from plugins.module_utils._model.record import read_record
from plugins.module_utils._model.reports import Report, State
from unit.namespace import Namespace, answering, claim, cluster, replset, running

SPEC = cluster()
ALONE = answering(SPEC.home, ["db-rs0-0"])
NO_MAJORITY = "db-rs0-0 is primary, but has not lately been in touch with a majority"


def used_claim(pod, **status):
    return merged(claim(f"mongod-data-{pod}", **status), {"metadata": {"annotations": {SET_ID: "rs0"}}})


def recover(reports, *claims, named=(), spec=SPEC):
    return plan_recovery(Namespace(*claims), spec, spec.home, reports, named)


def test_whichever_members_are_left_the_last_write_leads_and_a_majority_is_never_forced():
    rng, spec = random.Random(1), cluster(**replset(size=4, hidden={}, nonvoting={}, arbiter={}))
    configs = spec.home.configs
    with_data = {pod for pod, config in configs.items() if not config.arbiter}
    for left in (left for count in range(len(configs) + 1) for left in combinations(configs, count)):
        reports, survivors = answering(spec.home, left), with_data & set(left)
        reports |= {pod: replace(reports[pod], applied=rng.randint(1, 4)) for pod in sorted(survivors)}
        if not survivors or sum(configs[pod].votes for pod in left) >= 3:
            with pytest.raises(Refusal, match="still has a majority" if survivors else "No member"):
                recover(reports, spec=spec)
            continue
        made = recover(reports, spec=spec)
        assert (made.configs.keys(), set(made.lost)) == (survivors, with_data - survivors)
        assert reports[made.successor].applied == max(report.applied for report in reports.values())
        successor = made.configs[made.successor]
        assert (successor.votes, successor.hidden, successor.delay) == (1, False, 0)
        assert successor.priority == max(config.priority for config in made.configs.values()) > 0


def test_members_that_we_cannot_reach_but_a_survivor_hears_count_as_alive():
    reports = answering(SPEC.home, ["db-rs0-0", "db-rs0-1"])
    with pytest.raises(Refusal, match="still has a majority"):
        recover({"db-rs0-0": reports["db-rs0-0"]}, named=["db-rs0-0"])


def test_nothing_is_judged_while_a_member_counts_as_well_only_by_a_heartbeat_that_hangs():
    well, lost = answering(SPEC.home, list(SPEC.home.configs)), SPEC.home.address("db-rs0-2")
    waiting = {"db-rs0-0": replace(well["db-rs0-0"], heard={lost: 11.6})}
    for other in ({}, {"db-rs0-2": replace(well["db-rs0-2"], hearsay=True)}):
        with pytest.raises(Transient, match=r"db-rs0 awaits a heartbeat of db-rs0-2$"):
            check_heartbeats(SPEC.home, waiting | other, run_age=60)
    check_heartbeats(SPEC.home, waiting | {"db-rs0-1": replace(well["db-rs0-1"], heard={lost: 2.9})}, run_age=60)
    check_heartbeats(SPEC.home, waiting | {"db-rs0-2": well["db-rs0-2"]}, run_age=60)
    check_heartbeats(SPEC.home, {"db-rs0-0": replace(ALONE["db-rs0-0"], heard={lost: 11.6})}, run_age=60)
    slow = well["db-rs0-0"].config | {"settings": {"heartbeatIntervalMillis": 15000}}
    check_heartbeats(SPEC.home, {"db-rs0-0": replace(waiting["db-rs0-0"], config=slow)}, run_age=60)


def test_a_primary_is_waited_on_only_if_its_majority_needs_the_heartbeats_that_hang():
    reports = answering(SPEC.home, list(SPEC.home.configs), "db-rs0-0")
    primary = reports["db-rs0-0"]
    reports = dict.fromkeys(reports, Report())

    def check(ages, run_age):
        heard = dict(zip(primary.peers, ages, strict=True))
        check_heartbeats(SPEC.home, reports | {"db-rs0-0": replace(primary, heard=heard)}, run_age)

    for run_age in (5, 30):
        check((1, 8), run_age)
        with pytest.raises(Transient, match=NO_MAJORITY):
            check((8, 8), run_age)


@pytest.mark.parametrize(
    ("primary", "obstacle"), [("db-rs0-0", NO_MAJORITY), (None, "no pod runs db-rs0-1, db-rs0-2,")]
)
def test_servers_that_outlive_their_pods_count_only_after_two_election_timeouts(primary, obstacle):
    reports = {"db-rs0-0": answering(SPEC.home, list(SPEC.home.configs), primary)["db-rs0-0"]}
    with pytest.raises(Transient, match=obstacle):
        check_heartbeats(SPEC.home, reports, run_age=19)
    check_heartbeats(SPEC.home, reports, run_age=21)


def test_a_heartbeat_from_before_the_run_vouches_for_nobody():
    survivor = answering(SPEC.home, list(SPEC.home.configs))["db-rs0-0"]
    reports = dict.fromkeys(SPEC.home.configs, Report())
    reports["db-rs0-0"] = replace(survivor, heard=dict(zip(survivor.peers, (0.4, 1.5), strict=True)))
    for run_age, awaited in ((0, "db-rs0-1, db-rs0-2"), (1, "db-rs0-2")):
        with pytest.raises(Transient, match=f"awaits a heartbeat of {awaited}$"):
            check_heartbeats(SPEC.home, reports, run_age)
    check_heartbeats(SPEC.home, reports, run_age=1.5)


def test_a_primary_must_itself_have_heard_a_majority_though_the_others_answer_us():
    reports = answering(SPEC.home, list(SPEC.home.configs), "db-rs0-0")
    primary = reports["db-rs0-0"]
    reports["db-rs0-0"] = replace(primary, heard=dict(zip(primary.peers, (1.5, 9), strict=True)))
    with pytest.raises(Transient, match=NO_MAJORITY):
        check_heartbeats(SPEC.home, reports, run_age=1)
    check_heartbeats(SPEC.home, reports, run_age=2)


def test_a_voter_that_syncs_counts_for_a_primarys_majority():
    primary, syncing = answering(SPEC.home, ["db-rs0-0"], "db-rs0-0")["db-rs0-0"], SPEC.home.address("db-rs0-1")
    hearing = replace(primary, reachable_peers=primary.reachable_peers | {syncing}, heard={syncing: 1})
    check_heartbeats(SPEC.home, {"db-rs0-0": hearing, "db-rs0-1": Report(State.SYNCING)}, run_age=2)


def test_a_primary_that_reaches_no_majority_is_not_taken_for_one():
    with pytest.raises(Transient, match=NO_MAJORITY):
        check_heartbeats(SPEC.home, answering(SPEC.home, ["db-rs0-0"], "db-rs0-0"), run_age=30)


@pytest.mark.parametrize(("settings", "patience"), [({}, 40), ({"electionTimeoutMillis": 30000}, 120)])
def test_a_primary_that_only_receives_heartbeats_counts_after_four_election_timeouts(settings, patience):
    deaf = answering(SPEC.home, ["db-rs0-0"], "db-rs0-0")["db-rs0-0"]
    reports = answering(SPEC.home, list(SPEC.home.configs), "db-rs0-0")
    reports["db-rs0-0"] = replace(deaf, config=deaf.config | {"settings": settings})
    with pytest.raises(Transient, match=NO_MAJORITY):
        check_heartbeats(SPEC.home, reports, run_age=patience - 1)
    check_heartbeats(SPEC.home, reports, run_age=patience + 1)


@pytest.mark.parametrize("hearsay", [False, True])
def test_only_voters_count_for_a_primarys_majority(hearsay):
    home = cluster(**replset(size=5, nonvoting={"size": 2})).home
    voters, others = ([pod for pod, config in home.configs.items() if config.votes == votes] for votes in (1, 0))

    def check(left):
        reports = answering(home, left, "db-rs0-0")
        check_heartbeats(home, reports | {"db-rs0-0": replace(reports["db-rs0-0"], hearsay=hearsay)}, run_age=5)

    with pytest.raises(Transient, match=NO_MAJORITY):
        check([*voters[:2], *others])
    check(voters[:3])


def test_a_primary_known_by_hearsay_may_reach_voters_that_we_do_not():
    home = cluster(**replset(size=5)).home
    reports = answering(home, ["db-rs0-0", "db-rs0-1"], "db-rs0-0")
    check_heartbeats(home, reports | {"db-rs0-0": replace(reports["db-rs0-0"], hearsay=True)}, run_age=41)


def test_a_primary_known_by_hearsay_must_itself_have_been_heard():
    reports = answering(SPEC.home, list(SPEC.home.configs), "db-rs0-0")
    reports = {pod: replace(report, heard={SPEC.home.address("db-rs0-0"): 8}) for pod, report in reports.items()}
    reports["db-rs0-0"] = replace(reports["db-rs0-0"], hearsay=True)
    for run_age, obstacle in ((5, NO_MAJORITY), (60, "awaits a heartbeat of db-rs0-0")):
        with pytest.raises(Transient, match=obstacle):
            check_heartbeats(SPEC.home, reports, run_age)


@pytest.mark.parametrize(
    ("claims", "named", "guessed"),
    [
        ([used_claim("db-rs0-1")], [], True),
        ([used_claim("db-rs0-1")], ["db-rs1-0"], True),
        ([used_claim("db-rs0-1")], ["db-rs0-0"], False),
        ([used_claim("db-rs0-1", phase="Lost"), claim("mongod-data-db-rs0-2"), used_claim("db-rs0-0")], [], False),
    ],
)
def test_survivors_must_be_named_while_a_silent_member_may_hold_data(claims, named, guessed):
    assert recover(ALONE, *claims, named=named).guessed is guessed


def test_a_member_that_is_not_named_is_lost_and_so_is_a_claim_with_no_config():
    spec = cluster(**replset(size=5))
    reports = answering(spec.home, ["db-rs0-0", "db-rs0-1"])
    made = recover(reports, used_claim("db-rs0-7"), named=["db-rs0-1"], spec=spec)
    assert (list(made.configs), made.lost) == (["db-rs0-1"], tuple(f"db-rs0-{n}" for n in (0, 2, 3, 4, 7)))


@pytest.mark.parametrize("change", [{"state": State.SILENT}, {"applied": 0}])
def test_a_member_with_no_data_to_show_is_no_survivor(change):
    with pytest.raises(InputError, match=r"^mongodb_members: db-rs0-1 does not answer"):
        recover(ALONE | {"db-rs0-1": replace(ALONE["db-rs0-0"], **change)}, named=["db-rs0-1"])


def test_each_member_is_shown_with_its_last_write_or_its_problem():
    shown = [(bool(item["last_write"]), item["problem"]) for item in describe_members(Namespace(), SPEC.home, ALONE)]
    assert shown == [(True, None), (False, "there is no such pod"), (False, "there is no such pod")]


def with_fence(spec, words):
    return fenced(spec, Fence.of(words.split()), "db-rs0", DEFAULT_LAYOUT)


def test_the_fence_goes_first_into_the_pods_that_it_names_and_comes_out_again():
    spec = {"containers": [{"name": "mongod", "image": "mongo:8.0"}], "initContainers": [{"name": "theirs"}]}
    first = with_fence(spec, "old db-rs0-1")
    fence, *others = with_fence(first, "new db-rs0-0 db-rs0-1")["initContainers"]
    assert (fence["image"], fence["command"][4:]) == ("mongo:8.0", ["new", "db-rs0-0", "db-rs0-1"])
    assert others == spec["initContainers"]
    assert with_fence(first, "") == with_fence(spec, "new db-rs0-hidden-0") == spec


def test_a_fence_stays_only_once_the_config_is_rid_of_its_members():
    def fences_after(report):
        noted = {"fence.rs0": "token db-rs0-1 db-rs0-2", "fencing.rs0": ""}
        namespace = running().patch("ConfigMap", "db-mongodb-record", {"data": noted})
        record = read_record(namespace.carry_out(plan_aftermath(namespace, SPEC, SPEC.home, report)), SPEC)
        assert record.unfinished == ()
        return record.fences

    report = ALONE["db-rs0-0"]
    assert fences_after(report) == {}
    forced = replace(report, config={"members": report.config["members"][:1]})
    assert fences_after(forced) == {"rs0": Fence("token", ("db-rs0-1", "db-rs0-2"))}


def test_a_misspelt_survivor_gets_a_suggestion():
    with pytest.raises(InputError, match=r"no member 'db-rs-2'\. Did you mean 'db-rs0-2'"):
        check_names(SPEC, ["db-rs0-0", "db-rs-2"])
