"""Brings a replica set's config to the goal, changing one vote at a time as MongoDB requires."""

from __future__ import annotations

from dataclasses import asdict, replace

from .._spec.checks import MOST_VOTERS
from .._spec.group import MOST_MEMBERS
from .._spec.model import Seat
from .member_steps import Reconfigure, wait_for
from .rollout import holds_majorities, retire_primary
from .steps import Step
from .view import Goal, State, View, ordinal_of


def shed_dead(goal: Goal, view: View) -> Step | None:
    """A dead member that is to lose its vote or its seat anyway must not hold up everything else."""
    seats = view.seats or {}
    for pod in _leaving(goal, seats):
        node, step = view.node(pod), _shed(goal, seats, pod)
        # Without one that is down, neither majority is harder to reach, even where one is lost already.
        if node.down or (not node.serving and holds_majorities(view, step.seats)):
            return step
    return None


def reshape(goal: Goal, view: View) -> Step | None:
    """Members are added before others leave, so that the set never has fewer copies than it must."""
    return _join(goal, view) or _adjust(goal, view) or _enfranchise(goal, view) or _retire(goal, view)


def _join(goal: Goal, view: View) -> Step | None:
    seats = view.seats or {}
    joining = [pod for pod, seat in goal.seats.items() if pod not in seats and not seat.arbiter]
    joining = joining[: MOST_MEMBERS - len(seats)]
    if not joining:
        return None
    # With no vote until it has the data, a new member cannot raise the majority beyond reach.
    voteless = {pod: replace(goal.seats[pod], votes=0, priority=0) for pod in joining}
    return _await_answer(view, joining) or Reconfigure(f"add {', '.join(joining)} with no vote", seats | voteless)


def _adjust(goal: Goal, view: View) -> Step | None:
    """Everything but votes. The primary keeps its priority until it has handed over."""
    seats, adjusted = view.seats or {}, {}
    for pod, seat in seats.items():
        wanted = goal.seats.get(pod, seat)
        same_vote = (wanted.votes, wanted.arbiter) == (seat.votes, seat.arbiter)
        if wanted != seat and same_vote and (wanted.priority or pod != view.primary):
            adjusted[pod] = wanted
    texts = [
        f"{key} of {pod} to {value}"
        for pod, wanted in adjusted.items()
        for key, value in asdict(wanted).items()
        if getattr(seats[pod], key) != value
    ]
    return Reconfigure(f"set {'; '.join(texts)}", seats | adjusted) if adjusted else None


def _enfranchise(goal: Goal, view: View) -> Step | None:
    seats = view.seats or {}
    if sum(seat.votes for seat in seats.values()) >= MOST_VOTERS:
        return None
    due = [pod for pod, seat in seats.items() if _stays(goal, pod, seat) and goal.seats[pod].votes > seat.votes]
    if due:
        pod, seat = due[0], goal.seats[due[0]]
        if not (view.node(pod).state is State.SECONDARY and view.node(pod).dependable):
            return wait_for([pod], "to copy the data")
        # Beside an arbiter and a lone data voter, MongoDB takes the vote first and the priority later.
        lone_writer = sum(other.votes for other in seats.values() if not other.arbiter) == 1
        if lone_writer and any(other.arbiter for other in seats.values()):
            seat = replace(seat, priority=0)
        return _if_safe(view, Reconfigure(f"give {pod} its vote", seats | {pod: seat}))
    for pod, seat in goal.seats.items():
        if seat.arbiter and pod not in seats and len(seats) < MOST_MEMBERS:
            step = Reconfigure(f"add {pod} as arbiter", seats | {pod: seat})
            return _await_answer(view, [pod]) or _if_safe(view, step)
    return None


def _retire(goal: Goal, view: View) -> Step | None:
    seats = view.seats or {}
    leaving = [pod for pod in _leaving(goal, seats) if pod != view.primary]
    primary = goal.seats.get(view.primary or "")
    heir = any(seat.priority and pod in goal.seats and goal.seats[pod].priority for pod, seat in seats.items())
    if (primary is None or not primary.priority) and (heir or not leaving):
        return retire_primary(goal, view)
    return _if_safe(view, _shed(goal, seats, leaving[0])) if leaving else None


def _leaving(goal: Goal, seats: dict[str, Seat]) -> list[str]:
    """Those that lose their seat or their vote: the arbiter first, then from the highest ordinal down."""
    pods = [pod for pod, seat in seats.items() if not _stays(goal, pod, seat) or seat.votes > goal.seats[pod].votes]
    return sorted(pods, key=lambda pod: (not seats[pod].arbiter, -ordinal_of(pod)))


def _stays(goal: Goal, pod: str, seat: Seat) -> bool:
    return pod in goal.seats and goal.seats[pod].arbiter == seat.arbiter


def _shed(goal: Goal, seats: dict[str, Seat], pod: str) -> Reconfigure:
    if _stays(goal, pod, seats[pod]):
        return Reconfigure(f"take the vote of {pod}", seats | {pod: goal.seats[pod]})
    return Reconfigure(f"remove {pod} from the replica set", {other: seats[other] for other in seats if other != pod})


def _if_safe(view: View, step: Reconfigure) -> Step:
    """With every present voter well, the change is safe even if a new arbiter has yet to take its seat."""
    behind = [pod for pod, seat in (view.seats or {}).items() if seat.votes and not view.node(pod).dependable]
    return (None if holds_majorities(view, step.seats) else wait_for(behind, "to catch up")) or step


def _await_answer(view: View, pods: list[str]) -> Step | None:
    return wait_for([pod for pod in pods if view.node(pod).state is State.SILENT], "to start")
