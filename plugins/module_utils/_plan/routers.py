"""Decides the next step for a cluster's mongos routers."""

from __future__ import annotations

from .member_steps import restart, scale_down, scale_up, wait_for
from .steps import Step, Wait
from .view import Goal, View


def next_step(goal: Goal, view: View) -> Step | None:
    if not view.settled:
        return Wait(f"wait for Kubernetes to take in the template of {goal.name}", ())
    if goal.reshape and view.budget and not view.budget_loosens:
        return view.budget
    if step := _roll(goal, view):
        return step
    nodes = [view.node(pod) for pod in goal.pods]
    unready = wait_for([node.name for node in nodes if not (node.serving and node.ready)], "to be ready")
    if not goal.reshape:
        return unready
    # A restarted router proves the template before more routers are made from it.
    tried = [node for node in nodes if node.name in view.on_trial and node.name in view.pods]
    unproven = wait_for([node.name for node in tried if not (node.serving and node.ready)], "to be ready")
    return unproven or scale_up(goal, view) or unready or scale_down(goal, view) or view.budget


def _roll(goal: Goal, view: View) -> Step | None:
    staying = [view.node(pod) for pod in reversed(view.pods) if pod in goal.pods]
    due = sorted((node for node in staying if node.restart), key=lambda node: (not node.down, node.ready))
    if not due:
        return None
    absent = [node.name for node in staying if not (node.serving and (node.ready or node.restart))]
    return wait_for([] if due[0].down else absent, "to be ready") or restart(due[0])
