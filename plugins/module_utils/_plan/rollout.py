"""Which member of a replica set restarts next, and when the primary hands over."""

from __future__ import annotations

from collections.abc import Collection

from .._errors import Refusal
from .._spec.checks import majority, write_majority
from .._spec.model import Seat
from .member_steps import StepDown, await_ready, restart, wait_for
from .steps import Step
from .view import Goal, Node, State, View, ordinal_of


def holds_majorities(view: View, seats: dict[str, Seat], without: str = "") -> bool:
    """Whether these seats, as their members are now, can elect a primary and acknowledge writes."""
    voting = [seat for pod, seat in seats.items() if seat.votes and pod != without and view.node(pod).dependable]
    voters = sum(seat.votes for seat in seats.values())
    writers = sum(not seat.arbiter for seat in voting)
    return len(voting) >= majority(voters) and writers >= write_majority(seats.values())


def mend(goal: Goal, view: View) -> Step | None:
    """Restarts what serves nobody at once, so that a broken member never blocks its own fix."""
    seats = view.seats or {}
    for node in _due(goal, view):
        if node.wipe and view.primary is None:
            continue  # Its volume may hold the only copy.
        outsider = view.primary is not None and node.name not in seats
        spared = node.name in seats and (not seats[node.name].votes or holds_majorities(view, seats, node.name))
        if node.down or outsider or (node.state is not State.SILENT and not node.serving and spared):
            return restart(node)
    return None


def is_nearly_mended(node: Node) -> bool:
    """A heartbeat to a replaced pod can hang for 10 s, so the primary may vouch for one that never started."""
    return bool(node.restart) and node.state is State.SILENT and node.seen_by_primary


def break_deadlock(goal: Goal, view: View) -> Step | None:
    """With no primary for long, the old template may be what keeps members apart, and no write is at stake."""
    due = [node for node in _due(goal, view) if node.state is not State.SILENT and not node.wipe]
    returned = all(view.node(pod).state is not State.SILENT for pod in view.on_trial)
    # One that only we cannot reach may be the primary.
    unseen = any(node.state is State.SILENT and not node.down for node in view.nodes.values())
    return restart(due[0]) if view.leaderless and due and returned and not unseen else None


def roll(goal: Goal, view: View) -> Step | None:
    seats, due = view.seats or {}, _due(goal, view)
    if not due:
        return _await_trial(view)
    # The canary is the member that the set needs least.
    node = min(due, key=lambda n: (n.name == view.primary, seats[n.name].votes, n.dependable, -ordinal_of(n.name)))
    if step := _await_trial(view, node.name) or _await_voters(view, node):
        return step
    if node.state is State.SILENT:
        return wait_for([node.name], "to answer")
    if node.name == view.primary:
        if successors := _successors(goal, view) or _electable(view):
            return _step_down(view, successors, "it must restart")
        if node.wipe:
            raise Refusal(f"{node.name} cannot be refilled: no other member can take over as primary.")
    return restart(node)


def hand_over(goal: Goal, view: View) -> Step | None:
    """Moves the primary where it was asked to go, or where priorities would move it anyway."""
    seats, primary = view.seats or {}, view.primary or ""
    if goal.primary_among is not None:
        if primary in goal.primary_among:
            return None
        chosen = [pod for pod in _electable(view) if pod in goal.primary_among]
        if not chosen:
            raise Refusal(f"None of the members asked for can become primary of {goal.name}.")
        if seats[chosen[0]].priority < max(seat.priority for seat in seats.values()):
            raise Refusal(f"{chosen[0]} would lose the primary again at once, to a member of higher priority.")
        return step_down_to(view, chosen, "a switchover was asked for")
    favoured = [pod for pod in _electable(view) if seats[pod].priority > seats[primary].priority]
    present = any(view.node(pod).serving for pod in favoured)
    return step_down_to(view, favoured, "another member has a higher priority") if present else None


def retire_primary(goal: Goal, view: View) -> Step:
    return step_down_to(view, _successors(goal, view), "it is not to stay electable")


def step_down_to(view: View, candidates: list[str], reason: str) -> Step:
    """`candidates` come by falling priority. One below the first would only cost a second election."""
    seats = view.seats or {}
    foremost = [pod for pod in candidates if seats[pod].priority == seats[candidates[0]].priority]
    if (able := [pod for pod in foremost if view.node(pod).dependable]) and holds_majorities(view, seats):
        return _step_down(view, able, reason)
    voters = [pod for pod, seat in seats.items() if seat.votes]
    return wait_for([pod for pod in voters if not view.node(pod).dependable], "to catch up") or _no_heir(view)


def _no_heir(view: View) -> Step:
    raise Refusal(f"{view.primary} must step down, but no other member can become primary.")


def _due(goal: Goal, view: View) -> list[Node]:
    """A member that is about to be removed is not worth a restart, unless the set is stuck without it."""
    stuck = view.primary is None
    return [node for pod in view.pods if (node := view.node(pod)).restart and (pod in goal.seats or stuck)]


def _await_trial(view: View, but: str = "") -> Step | None:
    return await_ready(view, [pod for pod in view.seats or {} if pod in view.on_trial and pod != but])


def _await_voters(view: View, node: Node) -> Step | None:
    seats = view.seats or {}
    others = [view.node(pod) for pod, seat in seats.items() if seat.votes and pod != node.name]
    behind = [other for other in others if seats[node.name].votes and not other.dependable]
    if not node.serving or (not node.dependable and holds_majorities(view, seats)):
        # No write depends on it, and one that needs the same fix would never catch up. Its vote is enough.
        behind = [n for n in behind if not (n.restart and (n.seen_by_primary or n.state is State.SYNCING))]
    return wait_for([other.name for other in behind], "to catch up")


def _electable(view: View) -> list[str]:
    seats = view.seats or {}
    pods = [pod for pod, seat in seats.items() if seat.priority and pod != view.primary]
    return sorted(pods, key=lambda pod: (-seats[pod].priority, ordinal_of(pod)))


def _successors(goal: Goal, view: View) -> list[str]:
    return [pod for pod in _electable(view) if pod in goal.seats and goal.seats[pod].priority]


def _step_down(view: View, successors: Collection[str], reason: str) -> Step:
    nodes = [view.node(pod) for pod, seat in (view.seats or {}).items() if seat.votes]
    unseen = [node.name for node in nodes if node.serving and not node.seen_by_all]
    return wait_for(unseen, "to be heard by every voter") or StepDown(
        f"step down {view.primary}: {reason}", view.primary or "", tuple(successors), elections=1
    )
