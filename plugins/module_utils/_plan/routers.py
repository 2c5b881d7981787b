"""Decides the next step for a cluster's mongos routers."""

from __future__ import annotations

from .member_steps import await_ready, restart, scale_down, scale_up, wait_for
from .steps import Step, Wait
from .view import Goal, View


def next_step(goal: Goal, view: View) -> Step | None:
    if not view.settled:
        return Wait(f"wait for Kubernetes to take in the template of {goal.name}", ())
    if goal.reshape and view.budget and not view.budget_loosens:
        return view.budget
    if step := _roll(goal, view):
        return step
    unready = await_ready(view, goal.pods)
    if not goal.reshape:
        return unready
    # A restarted router proves the template before more routers are made from it.
    unproven = await_ready(view, [pod for pod in goal.pods if pod in view.on_trial and pod in view.pods])
    return unproven or scale_up(goal, view) or unready or scale_down(goal, view) or view.budget


def _roll(goal: Goal, view: View) -> Step | None:
    staying = [view.node(pod) for pod in reversed(view.pods) if pod in goal.pods]
    due = sorted((node for node in staying if node.restart), key=lambda node: (not node.down, node.ready))
    if not due:
        return None
    absent = [node.name for node in staying if not (node.serving and (node.ready or node.restart))]
    return wait_for([] if due[0].down else absent, "to be ready") or restart(due[0])
