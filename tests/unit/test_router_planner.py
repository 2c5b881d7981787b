"""The routers' planner, run against pods that start only when waited for."""

import random
from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan import routers
from plugins.module_utils._features.members.plan.steps import forecast, restart
from plugins.module_utils._features.members.plan.view import Goal, MemberState, View
from plugins.module_utils._model.reports import State
from plugins.module_utils._model.steps import Restart, Scale, changes

NAME = "c-mongos"
WELL = {"state": State.ROUTER, "ready": True}
UNREADY = {"state": State.ROUTER}
UNREACHABLE = {"ready": True}
DOWN = {}


def fleet(*conditions):
    members = {f"{NAME}-{n}": MemberState(f"{NAME}-{n}", **condition) for n, condition in enumerate(conditions)}
    return View({NAME: len(members)}, members)


def due(condition):
    return condition | {"restart": "it is due"}


def after(goal, view, step):
    members = dict(view.members)
    if isinstance(step, Scale):
        pods = [f"{NAME}-{n}" for n in range(step.replicas)]
        if step.replicas < len(members):
            assert all(members[pod].ready for pod in pods), "routers go only once those that stay are ready"
        else:
            assert not any(member.restart for member in members.values()), "no router is added during a rollout"
        return View({NAME: step.replicas}, {pod: members.get(pod, MemberState(pod)) for pod in pods})
    if isinstance(step, Restart):
        assert members[step.pod].restart, "only a router that is due restarts"
        if members[step.pod].ready:
            assert all(members[pod].ready for pod in goal.pods if pod in members), "one router at a time"
        return replace(view, members=members | {step.pod: MemberState(step.pod)})
    # One that is down on an old template stays down.
    healed = {
        pod: replace(members[pod], **WELL) for pod in step.pods if not (members[pod].down and members[pod].restart)
    }
    assert members | healed != members, "a wait can end"
    return replace(view, members=members | healed)


def converge(next_step, goal, view):
    """Each step with the view that it was planned from, and the last view."""
    history = []
    while step := next_step(goal, view):
        history.append((view, step))
        assert len(history) < 100, "the plan ends"
        view = after(goal, view, step)
    return history, view


def test_any_routers_reach_any_size_one_at_a_time_and_as_planned():
    for seed in range(500):
        rng = random.Random(seed)
        conditions = rng.choices([WELL, UNREADY, UNREACHABLE, DOWN], [6, 1, 1, 1], k=rng.randint(0, 5))
        view = fleet(*(due(condition) if rng.random() < 0.7 else condition for condition in conditions))
        goal = Goal(NAME, {NAME: rng.randint(1, 5)}) if seed % 4 else Goal(NAME, view.replicas, reshape=False)
        history, end = converge(routers.next_step, goal, view)
        assert end == fleet(*[WELL] * goal.replicas[NAME]), seed
        for index, (seen, _step) in enumerate(history):
            rest = [step for _view, step in history[index:]]
            assert changes(forecast(routers.next_step, goal, seen)) == changes(rest), seed


@pytest.mark.parametrize("broken", [DOWN, UNREADY], ids=["down", "unready"])
def test_a_router_that_takes_no_clients_restarts_before_one_that_does(broken):
    assert routers.next_step(Goal(NAME, {NAME: 2}), fleet(due(broken), due(WELL))).pod == f"{NAME}-0"


def test_a_router_that_is_to_go_is_not_restarted():
    plan = forecast(routers.next_step, Goal(NAME, {NAME: 1}), fleet(due(WELL), due(WELL)))
    assert [step.text for step in changes(plan)] == [f"restart {NAME}-0: it is due", f"scale {NAME} from 2 to 1"]


def test_the_checks_catch_a_planner_that_never_waits():
    def hasty(_goal, view):
        return next((restart(view, member) for member in view.members.values() if member.restart), None)

    with pytest.raises(AssertionError, match="one router at a time"):
        converge(hasty, Goal(NAME, {NAME: 2}), fleet(due(WELL), due(WELL)))
