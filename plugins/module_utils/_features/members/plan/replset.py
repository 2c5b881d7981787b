"""Decides the next step for one replica set.

It remembers nothing: the step follows from the goal and from what is seen now, so a run can be killed
after any step. Every step keeps the election majority and the write majority wherever the set's
layout can spare a voter at all.
"""

from __future__ import annotations

from ...._base.errors import Refusal
from ...._model.member import MOST_VOTERS, Place, is_external
from ...._model.reports import State, horizon
from ...._model.steps import Step, Wait
from . import membership, rollout
from .maintenance import leftover_maintenance
from .steps import (
    AwaitPrimary,
    Initiate,
    PinWriteConcern,
    Readdress,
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
from .votes import await_votes


def next_step(goal: Goal, view: View) -> Step | None:
    _check_identity(goal, view)
    _check_voters(goal)
    if ending := leftover_maintenance(view):
        return ending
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
            or await_ready(view, goal.own_members)
            or await_votes(view, goal.own_members)
            or _await_agreement(goal, view)
        )
    return (
        _record(view)
        or _pin_write_concern(goal, view)
        or membership.shed_dead(goal, view)
        or rollout.roll(goal, view)
        or _readdress(goal, view)
        or scale_up(goal, view)
        or membership.reshape(goal, view)
        or _set_horizons(goal, view)
        or scale_down(goal, view)
        or view.pdb
        or rollout.hand_over(goal, view)
        or await_ready(view, goal.own_members)
        or _await_agreement(goal, view)
    )


def _check_identity(goal: Goal, view: View) -> None:
    witnesses = {"the cluster's record": view.recorded_id}
    witnesses |= {name if is_external(name) else f"pod {name}": one.set_id for name, one in view.members.items()}
    witnesses |= {f"claim {view.layout.claim_name(pod)}": view.claims.get(pod, "") for pod in goal.pods}
    by_id = {set_id: witness for witness, set_id in reversed(witnesses.items()) if set_id}
    if len(by_id) > 1:
        found = ", and ".join(f"{witness} has {set_id}" for set_id, witness in reversed(by_id.items()))
        raise Refusal(
            f"{goal.name} holds more than one replica set ID: {found}. "
            "Decide which data is right, and delete the claims and pods of the other."
        )


def _check_voters(goal: Goal) -> None:
    """Only with external members can this be unknown until the set has been asked."""
    if (voters := sum(config.votes for config in goal.configs.values())) > MOST_VOTERS:
        raise Refusal(
            f"With its external members, {goal.name} would have {voters} voters, and MongoDB allows {MOST_VOTERS}. "
            "Give some members votes: 0, here or under external."
        )


def _restore_pods(goal: Goal, view: View) -> Step | None:
    """Members that lost their pod to a manual scale-down get it back: the majority may depend on them."""
    needed: dict[str, int] = {}
    for pod in view.configs or {}:
        if pod in goal.own_members or (view.primary is None and Place.of(pod).statefulset in view.replicas):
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
    if goal.seeds and (initiated or not goal.initiates):
        return Wait(f"wait for a member of {goal.name} to answer at {', '.join(goal.seeds)}", goal.seeds)
    if not view.pods and not goal.reshape:
        raise Refusal(f"{goal.name} is stopped. Run the deploy playbook first.")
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
    founder = max(goal.own_members, key=lambda pod: goal.configs[pod].priority)
    if not goal.configs[founder].priority:
        raise Refusal(f"{goal.name} is still to be initiated, and that takes a pod that can become primary.")
    if view.member(founder).restart:
        return restart(view, view.member(founder))
    return Initiate(f"initiate {goal.name} on {founder}", founder, goal.configs[founder])


def _await_primary(goal: Goal, view: View) -> Step:
    voters = tuple(pod for pod, config in (view.configs or {}).items() if config.votes)
    voters = tuple(pod for pod in voters if pod in view.pods or is_external(pod))
    if not voters:
        raise Refusal(f"No voting member of {goal.name} has a pod. Put its groups back in the inventory.")
    return AwaitPrimary(f"wait for {goal.name} to elect a primary", voters)


def _await_agreement(goal: Goal, view: View) -> Step | None:
    """Members that start together find each other one by one, and the last could still unseat the first primary."""
    seeking = [pod for pod in goal.own_members if goal.configs[pod].priority and view.member(pod).seeks_primary]
    return wait_for(seeking, "to hear from the primary")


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


def _readdress(goal: Goal, view: View) -> Step | None:
    """It is as a restart to the others, so it waits for every voter, and the primary comes last."""
    if not view.misaddressed:
        return None
    if view.horizons and not goal.horizons:  # No address may stand in the config twice.
        return _set_horizons(goal, view)
    members = [view.member(name) for name, config in (view.configs or {}).items() if config.votes]
    behind = [member.name for member in members if not (member.dependable and member.seen_by_all)]
    pod = min(view.misaddressed, key=lambda pod: pod == view.primary)
    address = view.misaddressed[pod]
    return wait_for(behind, "to catch up") or Readdress(f"give {pod} the address {address}", pod, address)


def _set_horizons(goal: Goal, view: View) -> Step | None:
    wanted = {pod: horizon(goal.horizons, pod) for pod in view.configs or {} if goal.horizons}
    if wanted == view.horizons:
        return None
    return SetHorizons(f"{'set' if wanted else 'remove'} the outside addresses of {goal.name}", wanted)
