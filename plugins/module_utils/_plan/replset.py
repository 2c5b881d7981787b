"""Decides the next step for one replica set.

It remembers nothing: the step follows from the goal and from what is seen now, so a run can be killed
after any step. Every step keeps the election majority and the write majority wherever the set's
layout can spare a voter at all.
"""

from __future__ import annotations

from .._errors import Refusal
from .._spec.model import claim_name
from . import membership, rollout
from .member_steps import (
    AwaitPrimary,
    Initiate,
    PinWriteConcern,
    RecordIdentity,
    SetHorizons,
    await_ready,
    restart,
    scale,
    scale_down,
    scale_up,
    wait_for,
)
from .steps import Step, Wait
from .view import Goal, State, View, horizon, ordinal_of, statefulset_of


def next_step(goal: Goal, view: View) -> Step | None:
    _check_identity(goal, view)
    if not view.settled:
        return Wait(f"wait for Kubernetes to take in the templates of {goal.name}", ())
    if goal.reshape and view.budget and not view.budget_loosens:
        return view.budget
    if step := _restore_pods(goal, view) or rollout.mend(goal, view):
        return step
    if view.seats is None:
        return _found(goal, view)
    if view.primary is None:
        return rollout.break_deadlock(goal, view) or _await_primary(goal, view)
    if not goal.reshape:
        return (
            rollout.roll(goal, view) or rollout.hand_over(goal, view) or _record(view) or await_ready(view, goal.seats)
        )
    return (
        _record(view)
        or _pin_write_concern(goal, view)
        or membership.shed_dead(goal, view)
        or rollout.roll(goal, view)
        or scale_up(goal, view)
        or membership.reshape(goal, view)
        or _set_horizons(goal, view)
        or scale_down(goal, view)
        or view.budget
        or rollout.hand_over(goal, view)
        or await_ready(view, goal.seats)
    )


def _check_identity(goal: Goal, view: View) -> None:
    witnesses = {"the cluster's record": view.recorded_id}
    witnesses |= {f"pod {pod}": node.set_id for pod, node in view.nodes.items()}
    witnesses |= {f"claim {claim_name(pod)}": view.claims.get(pod, "") for pod in goal.pods}
    by_id = {set_id: witness for witness, set_id in reversed(witnesses.items()) if set_id}
    if len(by_id) > 1:
        found = ", and ".join(f"{witness} has {set_id}" for set_id, witness in reversed(by_id.items()))
        raise Refusal(
            f"{goal.name} holds more than one replica set ID: {found}. "
            "Decide which data is right, and delete the claims and pods of the other."
        )


def _restore_pods(goal: Goal, view: View) -> Step | None:
    """Members that lost their pod to a manual scale-down get it back: the majority may depend on them."""
    needed: dict[str, int] = {}
    for pod in view.seats or {}:
        if pod in goal.seats or (view.primary is None and statefulset_of(pod) in view.replicas):
            needed[statefulset_of(pod)] = max(needed.get(statefulset_of(pod), 0), ordinal_of(pod) + 1)
    short = [name for name, count in needed.items() if view.replicas.get(name, 0) < count]
    return scale(view, short[0], needed[short[0]]) if short else None


def _found(goal: Goal, view: View) -> Step:
    """No member that answers has a config."""
    initiated = view.recorded_id or any(view.claims.values())
    # A first deploy that asked for more than the nodes can hold is mended by asking for less.
    crowded = not initiated and any(node.unschedulable for node in view.nodes.values())
    unsure = [pod for pod in view.pods if view.node(pod).state is not State.EMPTY]
    if step := (scale_down(goal, view) if crowded else None) or scale_up(goal, view) or wait_for(unsure, "to start"):
        return step
    if initiated:
        raise Refusal(
            f"{goal.name} was initiated before, but none of its running members holds its data. A new, empty "
            "set would hide that loss. Restore the volumes, or remove the cluster's objects to start afresh."
        )
    if unasked := [claim_name(pod) for pod in view.claims if pod not in view.pods]:
        raise Refusal(
            f"{goal.name} is not initiated, because {', '.join(unasked)} may hold an earlier replica set and "
            "no pod runs there to ask. Raise the size to cover it, or delete it."
        )
    if not goal.reshape:
        raise Refusal(f"{goal.name} is not initiated. Run the deploy playbook first.")
    # One member elects itself at once, where three would wait out an election timeout.
    founder = max(goal.seats, key=lambda pod: goal.seats[pod].priority)
    if view.node(founder).restart:
        return restart(view.node(founder))
    return Initiate(f"initiate {goal.name} on {founder}", founder, goal.seats[founder])


def _await_primary(goal: Goal, view: View) -> Step:
    voters = tuple(pod for pod, seat in (view.seats or {}).items() if seat.votes and pod in view.pods)
    if not voters:
        raise Refusal(f"No voting member of {goal.name} has a pod. Put its groups back in the inventory.")
    return AwaitPrimary(f"wait for {goal.name} to elect a primary", voters)


def _record(view: View) -> Step | None:
    set_id = view.recorded_id or view.node(view.primary or "").set_id
    unmarked = tuple(pod for pod, marked in view.claims.items() if not marked and pod in view.pods)
    if view.recorded_id and not unmarked:
        return None
    return RecordIdentity(f"record the replica set's ID on the claims of {', '.join(unmarked)}", set_id, unmarked)


def _pin_write_concern(goal: Goal, view: View) -> Step | None:
    if goal.write_concern is None or goal.write_concern == view.write_concern:
        return None
    settings = ", ".join(f"{key}: {value}" for key, value in sorted(goal.write_concern.items()) if value)
    return PinWriteConcern(f"pin the default write concern to {{{settings}}}", goal.write_concern)


def _set_horizons(goal: Goal, view: View) -> Step | None:
    wanted = {pod: horizon(goal.horizons, pod) for pod in view.seats or {} if goal.horizons}
    if wanted == view.horizons:
        return None
    return SetHorizons(f"{'set' if wanted else 'remove'} the outside addresses of {goal.name}", wanted)
