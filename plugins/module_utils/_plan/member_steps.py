"""The steps that start, stop and reconfigure members, and what each is expected to bring about."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from .._data import Json
from .._errors import Failure, Refusal
from .._spec.model import Seat, claim_name
from .steps import Step, Wait
from .view import Goal, Node, State, View, horizon

_FORESEEN_ID = "(new)"


@dataclass(frozen=True)
class Scale(Step):
    statefulset: str
    replicas: int


@dataclass(frozen=True)
class Restart(Step):
    pod: str
    uid: str
    wipe: str  # The UID of the claim that goes too, if any.


@dataclass(frozen=True)
class Initiate(Step):
    pod: str
    seat: Seat


@dataclass(frozen=True)
class RecordIdentity(Step):
    set_id: str
    pods: tuple[str, ...]


@dataclass(frozen=True)
class Reconfigure(Step):
    seats: dict[str, Seat]


@dataclass(frozen=True)
class SetHorizons(Step):
    horizons: dict[str, str]


@dataclass(frozen=True)
class StepDown(Step):
    pod: str
    successors: tuple[str, ...]


@dataclass(frozen=True)
class PinWriteConcern(Step):
    write_concern: Json


@dataclass(frozen=True)
class AwaitPrimary(Wait):
    pass


def restart(node: Node) -> Restart:
    if node.wipe:
        text = f"delete the volume of {node.name} and refill it from the others"
        return Restart(text, node.name, node.uid, node.wipe, restarts=1, irreversible=True)
    if node.losing_claim:
        raise Refusal(
            f"Claim {claim_name(node.name)} is being deleted, so restarting {node.name} would lose its data. "
            "If the other members are whole, run the resync playbook for it."
        )
    return Restart(f"restart {node.name}: {node.restart}", node.name, node.uid, wipe="", restarts=1)


def takes_away(step: Step, view: View) -> bool:
    """Whether a member that serves now will stop doing what it does."""
    if isinstance(step, Reconfigure):
        return any(node.serving and pod not in step.seats for pod, node in view.nodes.items())
    return isinstance(step, StepDown) or (isinstance(step, Restart) and view.node(step.pod).serving)


def scale(view: View, statefulset: str, replicas: int) -> Scale:
    text = f"scale {statefulset} from {view.replicas.get(statefulset, 0)} to {replicas}"
    return Scale(text, statefulset, replicas)


def scale_up(goal: Goal, view: View) -> Scale | None:
    short = (name for name, count in goal.replicas.items() if view.replicas.get(name, 0) < count)
    return next((scale(view, name, goal.replicas[name]) for name in short), None)


def scale_down(goal: Goal, view: View) -> Step | None:
    for name, count in view.replicas.items():
        if count > goal.replicas.get(name, 0):
            return scale(view, name, goal.replicas.get(name, 0))
    return wait_for([pod for pod in view.nodes if pod not in view.pods], "to stop")


def wait_for(pods: list[str], what: str) -> Wait | None:
    return Wait(f"wait for {', '.join(pods)} {what}", tuple(pods)) if pods else None


def await_ready(view: View, pods: Iterable[str]) -> Wait | None:
    return wait_for([pod for pod in pods if not view.node(pod).up], "to be ready")


def unfold(next_step: Callable[[Goal, View], Step | None], goal: Goal, view: View) -> list[Step]:
    """The whole plan, supposing that every step and every wait ends well."""
    steps: list[Step] = []
    while (step := next_step(goal, view)) is not None:
        steps.append(step)
        view = foresee(goal, view, step)
        if len(steps) > 2000:
            raise Failure(f"The plan for {goal.name} has no end; it keeps to: {step.text}. Please report this.")
    return steps


def foresee(goal: Goal, view: View, step: Step) -> View:
    match step:
        case Scale():
            return replace(view, replicas=view.replicas | {step.statefulset: step.replicas})
        case Restart():
            nodes = {pod: node for pod, node in view.nodes.items() if pod != step.pod}
            claims = view.claims | ({step.pod: ""} if step.wipe else {})
            return replace(view, nodes=nodes, claims=claims, on_trial=view.on_trial | {step.pod})
        case Initiate():
            founder = replace(view.node(step.pod), state=State.SECONDARY, set_id=_FORESEEN_ID)
            return replace(view, seats={step.pod: step.seat}, nodes=view.nodes | {step.pod: founder})
        case RecordIdentity():
            return replace(view, recorded_id=step.set_id, claims=view.claims | dict.fromkeys(step.pods, step.set_id))
        case Reconfigure():
            left = {
                pod: replace(node, state=State.REMOVED, ready=False, seen_by_primary=False)
                for pod, node in view.nodes.items()
                if node.serving and pod not in step.seats
            }
            horizons = {pod: horizon(goal.horizons | view.horizons, pod) for pod in step.seats if view.horizons}
            return replace(view, seats=step.seats, nodes=view.nodes | left, horizons=horizons)
        case SetHorizons():
            return replace(view, horizons=step.horizons)
        case StepDown():
            states = {step.pod: State.SECONDARY, step.successors[0]: State.PRIMARY}
            return replace(view, nodes=view.nodes | {p: replace(view.node(p), state=states[p]) for p in states})
        case PinWriteConcern():
            return replace(view, write_concern=step.write_concern)
        case Wait():
            return _after_wait(goal, view, step)
        case _:
            return replace(view, budget=None)


def _after_wait(goal: Goal, view: View, wait: Wait) -> View:
    if view.seats is None and (set_id := view.recorded_id or max(view.claims.values(), default="")):
        view = replace(view, seats=dict(goal.seats), recorded_id=set_id)
    seats, nodes, claims = view.seats or {}, dict(view.nodes), dict(view.claims)
    for pod in wait.pods:
        if pod not in view.pods:
            nodes.pop(pod, None)
        elif goal.seats and pod not in seats:
            nodes[pod] = replace(view.node(pod), state=State.EMPTY)
            claims.setdefault(pod, "")
        else:
            role = State.ROUTER if not goal.seats else State.ARBITER if seats[pod].arbiter else State.SECONDARY
            state = State.PRIMARY if pod == view.primary else role
            nodes[pod] = replace(
                view.node(pod), state=state, ready=True, caught_up=True, seen_by_primary=True, seen_by_all=True
            )
    if isinstance(wait, AwaitPrimary):
        elected = max((pod for pod in nodes if pod in seats), key=lambda pod: seats[pod].priority)
        nodes[elected] = replace(nodes[elected], state=State.PRIMARY)
    return replace(view, nodes=nodes, claims=claims, settled=True, leaderless=False)
