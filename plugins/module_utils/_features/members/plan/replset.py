"""Decides the next step for one replica set.

It remembers nothing: the step follows from the goal and from what is seen now, so a run can be killed
after any step. Every step keeps the election majority and the write majority wherever the set's
layout can spare a voter at all.
"""

from __future__ import annotations

from ...._base.errors import Refusal
from ...._model.member import Place
from ...._model.reports import State, horizon
from ...._model.steps import Step, Wait
from . import membership, rollout
from .steps import (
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
from .view import Goal, View


def next_step(goal: Goal, view: View) -> Step | None:
    _check_identity(goal, view)
    if not view.settled:
        return Wait(f"wait for Kubernetes to take in the templates of {goal.name}", ())
    if goal.reshape and view.pdb and not view.pdb_loosens:
        return view.pdb
    if step := _restore_pods(goal, view) or rollout.mend(goal, view):
        return step
    if view.configs is None:
        return _initiate(goal, view)
    if view.primary is None:
        return rollout.break_deadlock(goal, view) or _await_primary(goal, view)
    if not goal.reshape:
        return (
            rollout.roll(goal, view)
            or rollout.hand_over(goal, view)
            or _record(view)
            or await_ready(view, goal.configs)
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
        or view.pdb
        or rollout.hand_over(goal, view)
        or await_ready(view, goal.configs)
    )


def _check_identity(goal: Goal, view: View) -> None:
    witnesses = {"the cluster's record": view.recorded_id}
    witnesses |= {f"pod {pod}": member.set_id for pod, member in view.members.items()}
    witnesses |= {f"claim {view.layout.claim_name(pod)}": view.claims.get(pod, "") for pod in goal.pods}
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
    for pod in view.configs or {}:
        if pod in goal.configs or (view.primary is None and Place.of(pod).statefulset in view.replicas):
            needed[Place.of(pod).statefulset] = max(needed.get(Place.of(pod).statefulset, 0), Place.of(pod).ordinal + 1)
    short = [name for name, count in needed.items() if view.replicas.get(name, 0) < count]
    return scale(view, short[0], needed[short[0]]) if short else None


def _initiate(goal: Goal, view: View) -> Step:
    """No member that answers has a config."""
    initiated = view.recorded_id or any(view.claims.values())
    # A first deploy that asked for more than the nodes can hold is mended by asking for less.
    crowded = not initiated and any(member.unschedulable for member in view.members.values())
    unsure = [pod for pod in view.pods if view.member(pod).state is not State.EMPTY]
    if step := (scale_down(goal, view) if crowded else None) or scale_up(goal, view) or wait_for(unsure, "to start"):
        return step
    if initiated:
        raise Refusal(
            f"{goal.name} was initiated before, but none of its running members holds its data. A new, empty "
            "set would hide that loss. Restore the volumes, or remove the cluster's objects to start afresh."
        )
    if unasked := [view.layout.claim_name(pod) for pod in view.claims if pod not in view.pods]:
        raise Refusal(
            f"{goal.name} is not initiated, because {', '.join(unasked)} may hold an earlier replica set and "
            "no pod runs there to ask. Raise the size to cover it, or delete it."
        )
    if not goal.reshape:
        raise Refusal(f"{goal.name} is not initiated. Run the deploy playbook first.")
    # One member elects itself at once, where three would wait out an election timeout.
    founder = max(goal.configs, key=lambda pod: goal.configs[pod].priority)
    if view.member(founder).restart:
        return restart(view.member(founder))
    return Initiate(f"initiate {goal.name} on {founder}", founder, goal.configs[founder])


def _await_primary(goal: Goal, view: View) -> Step:
    voters = tuple(pod for pod, config in (view.configs or {}).items() if config.votes and pod in view.pods)
    if not voters:
        raise Refusal(f"No voting member of {goal.name} has a pod. Put its groups back in the inventory.")
    return AwaitPrimary(f"wait for {goal.name} to elect a primary", voters)


def _record(view: View) -> Step | None:
    set_id = view.recorded_id or view.member(view.primary or "").set_id
    unmarked = tuple(pod for pod, marked in view.claims.items() if not marked and pod in view.pods)
    if view.recorded_id and not unmarked:
        return None
    place = f" on the claims of {', '.join(unmarked)}" if unmarked else ""
    claims = tuple(map(view.layout.claim_name, unmarked))
    return RecordIdentity(f"record the replica set's ID{place}", set_id, unmarked, claims)


def _pin_write_concern(goal: Goal, view: View) -> Step | None:
    if goal.write_concern is None or goal.write_concern == view.write_concern:
        return None
    settings = ", ".join(f"{key}: {value}" for key, value in sorted(goal.write_concern.items()) if value)
    return PinWriteConcern(f"pin the default write concern to {{{settings}}}", goal.write_concern)


def _set_horizons(goal: Goal, view: View) -> Step | None:
    wanted = {pod: horizon(goal.horizons, pod) for pod in view.configs or {} if goal.horizons}
    if wanted == view.horizons:
        return None
    return SetHorizons(f"{'set' if wanted else 'remove'} the outside addresses of {goal.name}", wanted)
