"""Decides the next step for a cluster's mongos routers."""

from __future__ import annotations

from ...._model.steps import Step, Wait
from .steps import await_ready, restart, scale_down, scale_up, wait_for
from .view import Goal, View


def next_step(goal: Goal, view: View) -> Step | None:
    if not view.settled:
        return Wait(f"wait for Kubernetes to take in the template of {goal.name}", ())
    if goal.reshape and view.pdb and not view.pdb_loosens:
        return view.pdb
    if step := _roll(goal, view):
        return step
    unready = await_ready(view, goal.pods)
    if not goal.reshape:
        return unready
    # A restarted router proves the template before more routers are made from it.
    unproven = await_ready(view, [pod for pod in goal.pods if pod in view.on_trial and pod in view.pods])
    return unproven or scale_up(goal, view) or unready or scale_down(goal, view) or view.pdb


def _roll(goal: Goal, view: View) -> Step | None:
    staying = [view.member(pod) for pod in reversed(view.pods) if pod in goal.pods]
    due = sorted((member for member in staying if member.restart), key=lambda member: (not member.down, member.ready))
    if not due:
        return None
    absent = [member.name for member in staying if not (member.serving and (member.ready or member.restart))]
    return wait_for([] if due[0].down else absent, "to be ready") or restart(view, due[0])
