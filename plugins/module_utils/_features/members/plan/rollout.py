"""Which member of a replica set restarts next, and when the primary hands over."""

from __future__ import annotations

from collections.abc import Collection

from ...._base.errors import Refusal
from ...._model.member import Place
from ...._model.reports import State
from ...._model.steps import Step
from .steps import StepDown, await_ready, restart, wait_for
from .view import Goal, MemberState, View, holds_majorities
from .votes import await_votes, return_vote, suspend_vote


def mend(goal: Goal, view: View) -> Step | None:
    """Restarts what serves nobody at once, so that a broken member never blocks its own fix."""
    configs = view.configs or {}
    for member in _due(goal, view):
        if member.wipe and (view.primary is None or (not member.losing_claim and _missing_copies(goal, view, member))):
            continue  # Its volume may hold the only copy.
        outsider = view.primary is not None and member.name not in configs
        spared = member.name in configs and (
            not configs[member.name].votes or holds_majorities(view, configs, member.name)
        )
        if member.down or outsider or (member.state is not State.SILENT and not member.serving and spared):
            return restart(view, member)
    return None


def is_nearly_mended(member: MemberState) -> bool:
    """A heartbeat to a replaced pod can hang for 10 s, so the primary may vouch for one that never started."""
    return bool(member.restart) and member.state is State.SILENT and member.seen_by_primary


def break_deadlock(goal: Goal, view: View) -> Step | None:
    """With no primary for long, the old template may be what keeps members apart, and no write is at stake."""
    due = [member for member in _due(goal, view) if member.state is not State.SILENT and not member.wipe]
    returned = all(view.member(pod).state is not State.SILENT for pod in view.on_trial)
    # One that only we cannot reach may be the primary.
    unseen = any(member.state is State.SILENT and not member.down for member in view.members.values())
    return restart(view, due[0]) if view.without_primary and due and returned and not unseen else None


def roll(goal: Goal, view: View) -> Step | None:
    configs = view.configs or {}
    due = [member for member in _due(goal, view) if member.name in configs]
    if not due:
        return return_vote(view) or _await_trial(view)
    # The canary is the member that the set needs least. But one whose claim is going is no lasting copy.
    due = [member for member in due if member.wipe and member.losing_claim] or due
    member = min(
        due, key=lambda n: (n.name == view.primary, configs[n.name].votes, n.dependable, -Place.of(n.name).ordinal)
    )
    _require_lasting_copies(view, member)
    if step := return_vote(view, member.name if member.wipe else ""):
        return step
    if step := _await_trial(view, member.name) or _await_voters(view, member):
        return step
    if member.wipe and (step := wait_for(_missing_copies(goal, view, member), "to have the data")):
        return step
    if member.state is State.SILENT:
        return wait_for([member.name], "to answer")
    if configs[member.name].votes and (step := await_votes(view, configs.keys() - {member.name})):
        return step
    if member.name == view.primary:
        if successors := _successors(goal, view) or _electable(view):
            return _step_down(view, successors, "it must restart")
        if member.wipe:
            raise Refusal(
                f"{member.name} cannot be refilled: no other member can take over as primary. "
                "Raise the size and deploy, so that one can, and then run again."
            )
    return suspend_vote(view, member) or restart(view, member)


def hand_over(goal: Goal, view: View) -> Step | None:
    """Moves the primary where it was asked to go, or where priorities would move it anyway."""
    configs, primary = view.configs or {}, view.primary or ""
    if goal.primary_among is not None:
        if primary in goal.primary_among:
            return None
        chosen = [pod for pod in _electable(view) if pod in goal.primary_among]
        if not chosen:
            raise Refusal(f"None of the members asked for can become primary of {goal.name}.")
        if configs[chosen[0]].priority < max(config.priority for config in configs.values()):
            raise Refusal(f"{chosen[0]} would lose the primary again at once, to a member of higher priority.")
        return step_down_to(view, chosen, "a switchover was asked for")
    favoured = [pod for pod in _electable(view) if configs[pod].priority > configs[primary].priority]
    present = any(view.member(pod).serving for pod in favoured)
    return step_down_to(view, favoured, "another member has a higher priority") if present else None


def retire_primary(goal: Goal, view: View) -> Step:
    return step_down_to(view, _successors(goal, view), "it is not to stay electable")


def step_down_to(view: View, candidates: list[str], reason: str) -> Step:
    """`candidates` come by falling priority. One below the first would only cost a second election."""
    configs = view.configs or {}
    foremost = [pod for pod in candidates if configs[pod].priority == configs[candidates[0]].priority]
    if (able := [pod for pod in foremost if view.member(pod).dependable]) and holds_majorities(view, configs):
        return _step_down(view, able, reason)
    voters = [pod for pod, config in configs.items() if config.votes]
    return wait_for([pod for pod in voters if not view.member(pod).dependable], "to catch up") or _no_successor(view)


def _no_successor(view: View) -> Step:
    raise Refusal(f"{view.primary} must step down, but no other member can become primary.")


def _due(goal: Goal, view: View) -> list[MemberState]:
    """A member that is about to be removed is not worth a restart, unless the set is stuck without it."""
    stuck = view.primary is None
    due = [member for member in map(view.member, view.pods) if member.restart]
    return [member for member in due if member.name in goal.configs or stuck or member.wipe]


def _missing_copies(goal: Goal, view: View, member: MemberState) -> list[str]:
    """Of two that are down and both to be refilled, neither waits for the other."""
    others = _other_copies(view, member)
    away = [other for other in others if goal.keeps_copies and not other.serving and (member.serving or not other.wipe)]
    going = [other for other in others if other.wipe and other.losing_claim and not member.losing_claim]
    has_lasting_copy = any(other.dependable and not other.losing_claim for other in others)
    return [other.name for other in away + ([] if has_lasting_copy else going)]


def _other_copies(view: View, member: MemberState) -> list[MemberState]:
    return [
        view.member(pod) for pod, config in (view.configs or {}).items() if pod != member.name and not config.arbiter
    ]


def _require_lasting_copies(view: View, member: MemberState) -> None:
    going = [other for other in _other_copies(view, member) if other.losing_claim]
    if going and member.wipe and member.state in (State.PRIMARY, State.SECONDARY) and not member.losing_claim:
        raise Refusal(
            f"Claim {going[0].claim} is being deleted, so {member.name} must keep its volume for now. "
            f"First run the resync playbook with mongodb_members={going[0].name}."
        )


def _await_trial(view: View, but: str = "") -> Step | None:
    return await_ready(view, [pod for pod in view.configs or {} if pod in view.on_trial and pod != but])


def _await_voters(view: View, member: MemberState) -> Step | None:
    configs = view.configs or {}
    others = [view.member(pod) for pod, config in configs.items() if config.votes and pod != member.name]
    behind = [other for other in others if configs[member.name].votes and not other.dependable]
    if not member.serving or (not member.dependable and holds_majorities(view, configs)):
        # No write depends on it, and one that needs the same fix would never catch up. Its vote is enough.
        behind = [n for n in behind if not (n.restart and (n.seen_by_primary or n.state is State.SYNCING))]
    return wait_for([other.name for other in behind], "to catch up")


def _electable(view: View) -> list[str]:
    configs = view.configs or {}
    pods = [pod for pod, config in configs.items() if config.priority and pod != view.primary]
    return sorted(pods, key=lambda pod: (-configs[pod].priority, Place.of(pod).ordinal))


def _successors(goal: Goal, view: View) -> list[str]:
    return [pod for pod in _electable(view) if pod in goal.configs and goal.configs[pod].priority]


def _step_down(view: View, successors: Collection[str], reason: str) -> Step:
    members = [view.member(pod) for pod, config in (view.configs or {}).items() if config.votes]
    unseen = [member.name for member in members if member.serving and not member.seen_by_all]
    return wait_for(unseen, "to be heard by every voter") or StepDown(
        f"step down {view.primary}: {reason}", view.primary or "", tuple(successors), elections=1
    )
