"""The model of a replica set fails on planners that are unsafe on purpose."""

import random
from dataclasses import replace

import pytest

from plugins.module_utils._features.members.plan import replset
from plugins.module_utils._features.members.plan.steps import Reconfigure, StepDown, restart, scale_down
from unit.replset_model import Violation
from unit.replset_scenarios import (
    SEEDS,
    any_change,
)


def never_waits(goal, view):
    due = [member for member in view.members.values() if member.restart and member.name != view.primary]
    return restart(view, due[0]) if due else replset.next_step(goal, view)


def never_steps_down(goal, view):
    step = replset.next_step(goal, view)
    return (
        restart(view, view.member(step.pod)) if isinstance(step, StepDown) and view.member(step.pod).restart else step
    )


def reconfigures_at_once(goal, view):
    step = replset.next_step(goal, view)
    return replace(step, configs=goal.configs) if isinstance(step, Reconfigure) else step


def scales_down_first(goal, view):
    return scale_down(goal, view) or replset.next_step(goal, view)


def ignores_lag(goal, view):
    members = {pod: replace(member, caught_up=True) for pod, member in view.members.items()}
    return replset.next_step(goal, replace(view, members=members))


@pytest.mark.parametrize(
    ("planner", "rule"),
    [
        (never_waits, "election majority"),
        (never_steps_down, "steps down before"),
        (reconfigures_at_once, "one voter added or removed"),
        (scales_down_first, "leaves the config before"),
        (ignores_lag, "write majority"),
    ],
)
def test_the_model_catches_an_unsafe_planner(planner, rule):
    def violations():
        for seed in range(SEEDS):
            model, goal = any_change(random.Random(seed))
            try:
                model.converge(planner, goal)
            except Violation as violation:
                yield str(violation)

    assert any(rule in violation for violation in violations())
