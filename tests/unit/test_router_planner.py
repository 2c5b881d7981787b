"""The routers' planner, run against pods that start only when waited for."""

import random
from dataclasses import replace

import pytest

from plugins.module_utils._plan import routers
from plugins.module_utils._plan.member_steps import Restart, Scale, restart, unfold
from plugins.module_utils._plan.steps import changes
from plugins.module_utils._plan.view import Goal, Node, State, View

NAME = "c-mongos"
WELL = {"state": State.ROUTER, "ready": True}
UNREADY = {"state": State.ROUTER}
UNREACHABLE = {"ready": True}
DOWN = {}


def fleet(*conditions):
    nodes = {f"{NAME}-{n}": Node(f"{NAME}-{n}", **condition) for n, condition in enumerate(conditions)}
    return View({NAME: len(nodes)}, nodes)


def due(condition):
    return condition | {"restart": "it is due"}


def after(goal, view, step):
    nodes = dict(view.nodes)
    if isinstance(step, Scale):
        pods = [f"{NAME}-{n}" for n in range(step.replicas)]
        if step.replicas < len(nodes):
            assert all(nodes[pod].ready for pod in pods), "routers go only once those that stay are ready"
        else:
            assert not any(node.restart for node in nodes.values()), "no router is added during a rollout"
        return View({NAME: step.replicas}, {pod: nodes.get(pod, Node(pod)) for pod in pods})
    if isinstance(step, Restart):
        assert nodes[step.pod].restart, "only a router that is due restarts"
        if nodes[step.pod].ready:
            assert all(nodes[pod].ready for pod in goal.pods if pod in nodes), "one router at a time"
        return replace(view, nodes=nodes | {step.pod: Node(step.pod)})
    # One that is down on an old template stays down.
    healed = {pod: replace(nodes[pod], **WELL) for pod in step.pods if not (nodes[pod].down and nodes[pod].restart)}
    assert nodes | healed != nodes, "a wait can end"
    return replace(view, nodes=nodes | healed)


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
            assert changes(unfold(routers.next_step, goal, seen)) == changes(rest), seed


@pytest.mark.parametrize("broken", [DOWN, UNREADY], ids=["down", "unready"])
def test_a_router_that_takes_no_clients_restarts_before_one_that_does(broken):
    assert routers.next_step(Goal(NAME, {NAME: 2}), fleet(due(broken), due(WELL))).pod == f"{NAME}-0"


def test_a_router_that_is_to_go_is_not_restarted():
    plan = unfold(routers.next_step, Goal(NAME, {NAME: 1}), fleet(due(WELL), due(WELL)))
    assert [step.text for step in changes(plan)] == [f"restart {NAME}-0: it is due", f"scale {NAME} from 2 to 1"]


def test_the_checks_catch_a_planner_that_never_waits():
    def hasty(_goal, view):
        return next((restart(node) for node in view.nodes.values() if node.restart), None)

    with pytest.raises(AssertionError, match="one router at a time"):
        converge(hasty, Goal(NAME, {NAME: 2}), fleet(due(WELL), due(WELL)))
