"""The replica set planner, run against a model that fails on any unsafe or impossible step."""

import re

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._features.members.plan import replset
from plugins.module_utils._features.members.plan.steps import AwaitPrimary, Initiate, RecordIdentity, StepDown, forecast
from plugins.module_utils._features.members.plan.view import MemberState, View
from plugins.module_utils._model.member import MemberConfig
from plugins.module_utils._model.reports import State
from plugins.module_utils._model.steps import Restart, Wait, changes
from unit.replset_model import SET_ID, Claim, Cure, Health, ReplicaSet, electable, elects, voters
from unit.replset_scenarios import (
    AILMENTS,
    PSA,
    SEEDS,
    afflict,
    any_change,
    any_goal,
    eventful,
    goal_for,
    outdate,
    request,
    run,
    seeded,
    texts,
)


def test_any_state_reaches_any_spec_safely_and_then_rests():
    for seed in range(SEEDS * 2):
        with seeded(seed) as rng:
            model, goal = any_change(rng)
            taken = model.converge(replset.next_step, goal, eventful(model, rng))
            assert model.is_at(goal), taken[-1].text
            assert run(model, goal) == []


def replan_after_each_step(model, goal, killed):
    """The steps taken, and the plan before each. Nobody can foretell an election, so plans count from the last."""
    plans = []

    def planner(goal, view):
        plans.append(forecast(replset.next_step, goal, view) if view.primary else None)
        return replset.next_step(goal, view)

    taken = model.converge(planner, goal, lambda _step: killed and model.on_trial.clear())
    start = max((index + 1 for index, plan in enumerate(plans) if plan is None), default=0)
    return taken[start:], plans[start:]


@pytest.mark.parametrize("killed", [False, True], ids=["one run", "killed after every step"])
def test_planning_again_after_any_step_yields_the_rest(killed):
    for seed in range(SEEDS // 2):
        with seeded(seed) as rng:
            model, goal = any_change(rng)
            # A new run waits at other moments, and so would see these recover in another order.
            for pod in model.pods if killed else ():
                model.recover(pod)
            taken, plans = replan_after_each_step(model, goal, killed)
            assert plans[-1] == []
            for index, plan in enumerate(plans):
                assert texts(plan) == texts(taken[index:])


def test_a_new_set_is_built_exactly_as_planned():
    for seed in range(SEEDS // 3):
        with seeded(seed) as rng:
            model, goal = ReplicaSet(), any_goal(rng)
            plan = forecast(replset.next_step, goal, model.view())
            assert texts(run(model, goal)) == texts(plan)
            assert model.is_at(goal)
            assert (model.elections, model.restarts) == (1, {})


def test_a_rollout_restarts_the_primary_last_and_costs_one_election():
    for seed in range(SEEDS):
        with seeded(seed) as rng:
            goal = any_goal(rng, equal_priorities=True)
            model = outdate(ReplicaSet(goal))
            model.primary = primary = rng.choice(sorted(electable(goal.configs)))
            taken = changes(model.converge(replset.next_step, goal, eventful(model, rng)))
            assert model.is_at(goal)
            assert model.restarts == dict.fromkeys(goal.configs, 1)
            assert taken[-1].pod == primary
            if len(voters(goal.configs)) > 2 and len(electable(goal.configs)) > 1:
                assert isinstance(taken[-2], StepDown)
                assert model.elections == 1


def test_a_dead_member_stops_a_run_only_at_a_wait_for_it():
    for seed in range(SEEDS):
        with seeded(seed) as rng:
            model, goal = any_change(rng)
            dead = {pod for pod in model.config or {} if pod != model.primary and rng.random() < 0.25}
            for pod in sorted(dead):
                afflict(model, pod, Health.DOWN, Cure.NONE)
            taken = model.converge(replset.next_step, goal, eventful(model, rng))
            assert model.is_at(goal) or (isinstance(taken[-1], Wait) and dead & set(taken[-1].pods))


def test_dead_members_that_are_to_leave_hold_nothing_up():
    for seed in range(SEEDS):
        with seeded(seed) as rng:
            model, goal = outdate(ReplicaSet(any_goal(rng))), any_goal(rng)
            for pod in sorted(set(model.config) - set(goal.configs) - {model.primary}):
                if elects(model.config, model.voting - {pod}):
                    afflict(model, pod, Health.DOWN, Cure.NONE)
            taken = run(model, goal)
            assert model.is_at(goal), taken[-1].text


def test_broken_members_never_block_their_own_fix():
    for seed in range(SEEDS):
        with seeded(seed) as rng:
            goal = any_goal(rng)
            model, health = outdate(ReplicaSet(goal)), rng.choice([Health.DOWN, Health.SYNCING])
            for pod in goal.configs:
                if rng.random() < 0.5 and (health is Health.DOWN or pod != model.primary):
                    afflict(model, pod, health, Cure.RESTART)
            taken = run(model, goal)
            assert model.is_at(goal), taken[-1].text


@pytest.mark.parametrize("wipe", [False, True], ids=["restart", "resync"])
def test_a_request_restarts_the_members_named_and_leaves_the_config_as_it_was(wipe):
    for seed in range(SEEDS // 2):
        with seeded(seed) as rng:
            model = ReplicaSet(any_goal(rng))
            goal, heirless = request(model), len(electable(model.config)) == 1
            named = [pod for pod in goal.configs if rng.random() < 0.6 and not (heirless and pod == model.primary)]
            for pod in named:
                model.pods[pod].outdated, model.claims[pod].doomed = not wipe, wipe
            for pod in goal.configs:
                if pod != model.primary and rng.random() < 0.2:
                    afflict(model, pod, rng.choice(AILMENTS))
            taken = changes(model.converge(replset.next_step, goal, eventful(model, rng)))
            assert model.is_at(goal)
            assert model.restarts == dict.fromkeys(named, 1)
            others = [step.text for step in taken if not isinstance(step, Restart | StepDown | RecordIdentity)]
            assert all(wipe and re.match(r"suspend the vote of |give \S+ its vote back", text) for text in others)
            assert sum(step.irreversible for step in taken) == wipe * len(named)


@pytest.mark.parametrize("follower", ["resync", "restart", "deploy"])
def test_any_run_gives_back_the_vote_that_a_killed_resync_had_suspended(follower):
    suspensions = 0
    for seed in range(SEEDS // 2):
        with seeded(seed) as rng:
            model = ReplicaSet(goal := any_goal(rng))
            for pod in goal.configs:
                model.claims[pod].doomed = pod != model.primary or len(electable(model.config)) > 1
            for _step in range(rng.randrange(12)):
                if step := replset.next_step(request(model), model.view()):
                    model.apply(step)
            suspensions += bool(model.view().suspended)
            model.on_trial.clear()
            model.restarts.clear()
            for pod in goal.configs if follower != "resync" else ():
                model.claims[pod].doomed, model.pods[pod].outdated = False, follower == "restart"
            taken = run(model, goal if follower == "deploy" else request(model))
            assert model.is_at(goal), texts(taken)
    assert suspensions > SEEDS // 20


def test_a_switchover_takes_one_election_to_a_member_that_keeps_the_primary_or_is_refused():
    for seed in range(SEEDS):
        with seeded(seed) as rng:
            model = ReplicaSet(any_goal(rng))
            others = [pod for pod in model.config if pod != model.primary]
            goal = request(model, frozenset(pod for pod in others if rng.random() < 0.7))
            for pod in others:
                if rng.random() < 0.3:
                    afflict(model, pod, Health.LAGGING)
            if any(goal.configs[pod].priority == goal.configs[model.primary].priority for pod in goal.primary_among):
                run(model, goal)
                assert model.is_at(goal)
                assert (model.primary in goal.primary_among, model.elections) == (True, 1)
            else:
                with pytest.raises(Refusal):
                    run(model, goal)


def test_nothing_is_initiated_while_anything_may_hold_a_set():
    for seed in range(SEEDS):
        with seeded(seed) as rng:
            model, goal = ReplicaSet(), any_goal(rng)
            model.converge(lambda *seen: None if isinstance(step := replset.next_step(*seen), Initiate) else step, goal)
            pod = rng.choice(sorted(model.pods))
            match rng.choice(["record", "mark", "claim with no pod", "silence"]):
                case "record":
                    model.record = SET_ID
                case "mark":
                    model.claims[pod].mark = SET_ID
                case "claim with no pod":
                    model.claims["c-rs-20"] = Claim()
                case "silence":
                    afflict(model, pod, rng.choice([Health.DOWN, Health.UNREACHABLE]), Cure.NONE)
                    assert [step.pods for step in run(model, goal)] == [(pod,)]
                    continue
            with pytest.raises(Refusal, match="initiated"):
                run(model, goal)


@pytest.mark.parametrize("state", [State.SYNCING, State.REMOVED])
def test_only_members_that_say_they_are_empty_allow_an_initiate(state):
    members = {"c-rs-0": MemberState("c-rs-0", state=State.EMPTY), "c-rs-1": MemberState("c-rs-1", state=state)}
    step = replset.next_step(goal_for(size=2), View({"c-rs": 2}, members))
    assert step.text == "wait for c-rs-1 to start"


def swapped(*ordinals, **config):
    return dict.fromkeys(ordinals, config)


@pytest.mark.parametrize(
    "layouts",
    [
        [{"size": 5}, {"size": 1}, {"size": 3}],
        [{"size": 3}, PSA, {"size": 3}],
        [{"size": 1}, PSA, {"size": 1}],
        [{"size": 1, "arbiter": {}}, PSA, {"size": 1, "arbiter": {}}],
        [{"size": 7}, {"size": 14, "overrides": swapped(*range(7), votes=0)}, {"size": 7}],
        [{"size": 7}, {"size": 1, "hidden": {"size": 5, "votes": 1}, "arbiter": {}}, {"size": 7}],
        [{"size": 3, "nonvoting": {"size": 47}}, {"size": 4, "hidden": {"size": 45}, "arbiter": {}}],
    ],
    ids=["5-1-3", "PSS-PSA", "P-PSA", "PA-PSA", "7 for 7 others", "7 for hidden", "50 for 50"],
)
def test_awkward_changes_of_layout_end_at_their_goal(layouts):
    model = ReplicaSet(goal_for(**layouts[0]))
    for layout in layouts[1:]:
        run(model, goal := goal_for(**layout))
        assert model.is_at(goal)


def test_a_hand_over_that_would_take_an_eighth_vote_is_refused_in_the_plan():
    goal = goal_for(size=8, overrides=swapped(0, votes=0) | swapped(*range(1, 7), priority=0))
    with pytest.raises(Refusal, match="no other member can become primary"):
        forecast(replset.next_step, goal, ReplicaSet(goal_for(size=7)).view())


def test_growth_follows_the_rollout_and_votes_come_one_at_a_time():
    assert texts(run(outdate(ReplicaSet(goal_for(size=3))), goal_for(size=5))) == [
        "restart c-rs-2: it is due",
        "restart c-rs-1: it is due",
        "step down c-rs-0: it must restart",
        "restart c-rs-0: it is due",
        "scale c-rs from 3 to 5",
        "add c-rs-3, c-rs-4 with no vote",
        "give c-rs-3 its vote",
        "give c-rs-4 its vote",
    ]


def test_a_canary_that_does_not_return_spares_the_others():
    goal = goal_for(size=3, nonvoting={})
    model = outdate(ReplicaSet(goal))
    model.pods["c-rs-nv-0"].cure = Cure.NONE
    assert [step.text for step in run(model, goal)] == [
        "restart c-rs-nv-0: it is due",
        "wait for c-rs-nv-0 to be ready",
    ]


def test_a_member_that_the_primary_cannot_reach_gets_no_vote():
    model = ReplicaSet(goal_for(size=2, overrides={1: {"votes": 0}}))
    afflict(model, "c-rs-1", Health.CUT_OFF, Cure.NONE)
    assert texts(run(model, goal_for(size=2))) == []


def test_a_scale_down_does_not_lean_on_a_member_that_the_primary_cannot_reach():
    model = ReplicaSet(goal_for(size=3))
    afflict(model, "c-rs-1", Health.CUT_OFF, Cure.NONE)
    assert texts(run(model, goal_for(size=2))) == []


def test_dead_members_are_removed_even_where_they_cost_the_write_majority():
    model = ReplicaSet(goal_for(size=4, arbiter={}))
    for pod in ("c-rs-2", "c-rs-3"):
        afflict(model, pod, Health.DOWN, Cure.NONE)
    run(model, goal := goal_for(**PSA))
    assert model.is_at(goal)


def test_a_leaving_primary_waits_for_the_heir_of_highest_priority():
    model = ReplicaSet(goal_for(size=3))
    model.primary = "c-rs-2"
    afflict(model, "c-rs-0", Health.LAGGING)
    run(model, goal_for(size=2, overrides={0: {"priority": 2}}))
    assert (model.primary, model.elections) == ("c-rs-0", 1)


def test_two_lagging_members_do_not_wait_for_each_other_where_the_rest_hold_the_majority():
    model = outdate(ReplicaSet(goal := goal_for(size=5)))
    for pod in ("c-rs-1", "c-rs-2"):
        afflict(model, pod, Health.LAGGING, Cure.RESTART)
    run(model, goal)
    assert model.is_at(goal)


def test_members_kept_apart_by_their_template_are_restarted_once_no_election_comes():
    model = outdate(ReplicaSet(goal := goal_for(size=3)))
    for pod in goal.configs:
        afflict(model, pod, Health.CUT_OFF, Cure.RESTART)
    assert texts(run(model, goal)) == []
    model.without_primary = True
    run(model, goal)
    assert model.is_at(goal)


def test_a_primary_that_only_we_cannot_reach_is_no_deadlock():
    model = outdate(ReplicaSet(goal := goal_for(size=3)), ["c-rs-1"])
    afflict(model, "c-rs-0", Health.UNREACHABLE, Cure.NONE)
    afflict(model, "c-rs-2", Health.DOWN, Cure.NONE)
    model.without_primary = True
    assert [type(step) for step in run(model, goal)] == [AwaitPrimary]


def test_members_scaled_away_by_hand_get_their_pods_back():
    model = ReplicaSet(goal := goal_for(size=3))
    model.replicas, model.pods, model.primary = {"c-rs": 1}, {"c-rs-0": model.pods["c-rs-0"]}, None
    assert texts(run(model, goal)) == ["scale c-rs from 1 to 3"]
    assert model.is_at(goal)


def test_a_member_added_by_hand_as_the_wrong_kind_leaves_and_joins_again():
    model = ReplicaSet(goal := goal_for(**PSA))
    model.config["c-rs-arbiter-0"] = MemberConfig(votes=0, priority=0)
    assert texts(run(model, goal)) == ["remove c-rs-arbiter-0 from the replica set", "add c-rs-arbiter-0 as arbiter"]


def test_the_only_electable_member_is_not_refilled():
    model = ReplicaSet(goal_for(size=1))
    model.claims["c-rs-0"].doomed = True
    with pytest.raises(Refusal, match="cannot be refilled"):
        run(model, request(model))


def test_a_claim_of_another_set_is_refused():
    model = ReplicaSet(goal := goal_for(size=3))
    model.claims["c-rs-2"].mark = "other"
    with pytest.raises(Refusal, match="more than one replica set ID"):
        run(model, goal)
