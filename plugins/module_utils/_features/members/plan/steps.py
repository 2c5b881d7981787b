"""The steps that start, stop and reconfigure members, and what each is expected to bring about."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from ...._base.data import Json
from ...._base.errors import Failure, Refusal
from ...._model.member import MemberConfig, is_external
from ...._model.reports import State, horizon
from ...._model.rights import TUNNEL, on
from ...._model.steps import Restart, Scale, Step, Wait, Write, reconfiguring, stepping_down
from .view import Goal, MemberState, View

FORESEEN_ID = "(new)"


@dataclass(frozen=True)
class Initiate(Step):
    pod: str
    config: MemberConfig
    rests_on_members = True
    rights = TUNNEL


@dataclass(frozen=True)
class RecordIdentity(Step):
    set_id: str
    pods: tuple[str, ...]
    claims: tuple[str, ...]
    routine = True
    rights = on("ConfigMap", "patch")

    @property
    def writes(self) -> list[Write]:
        return [Write("patch", "PersistentVolumeClaim", claim) for claim in self.claims]


@dataclass(frozen=True)
class Reconfigure(Step):
    configs: dict[str, MemberConfig]
    rests_on_members = True

    @property
    def writes(self) -> list[Write]:
        return [reconfiguring(self.component)]

    @property
    def allows(self) -> list[Write]:
        """The outside addresses are a part of the config."""
        return self.writes + SetHorizons("", {}, component=self.component).writes


@dataclass(frozen=True)
class SetHorizons(Step):
    horizons: dict[str, str]


@dataclass(frozen=True)
class Readdress(Step):
    pod: str
    address: str
    rests_on_members = True


@dataclass(frozen=True)
class StepDown(Step):
    pod: str
    successors: tuple[str, ...] = field(compare=False)  # They change with every member that lags for a moment.

    @property
    def writes(self) -> list[Write]:
        return [stepping_down(self.component)]


@dataclass(frozen=True)
class EndMaintenance(Step):
    pod: str
    uid: str = field(compare=False)
    entered: bool  # Or else only its mark is left.
    routine = True
    rights = (*TUNNEL, *on("Pod", "patch"))


@dataclass(frozen=True)
class PinWriteConcern(Step):
    write_concern: Json


@dataclass(frozen=True)
class AwaitPrimary(Wait):
    @property
    def allows(self) -> list[Write]:
        """The one that is elected may have to hand over to one of a higher priority."""
        return [stepping_down(self.component)]


def restart(view: View, member: MemberState) -> Restart:
    return replace(_restart(view, member), enters_maintenance=member.needs_maintenance)


def _restart(view: View, member: MemberState) -> Restart:
    if member.wipe:
        text = f"delete the volume of {member.name} and refill it from the others"
        step = Restart(text, member.name, member.uid, member.wipe, member.claim, restarts=1, irreversible=True)
        # One that has its vote back may be needed for a majority, and be too broken to give it.
        is_voteless = member.name in view.suspended and not (view.configs or {})[member.name].votes
        return replace(step, awaits_majority=view.primary is not None and is_voteless)
    if member.losing_claim:
        raise Refusal(
            f"Claim {member.claim} is being deleted, so restarting {member.name} would lose its data. "
            f"If the other members are whole, run the resync playbook with mongodb_members={member.name}."
        )
    return Restart(f"restart {member.name}: {member.restart}", member.name, member.uid, wipe="", restarts=1)


def suspends(step: Step, view: View) -> bool:
    return isinstance(step, Reconfigure) and bool({*replace(view, configs=step.configs).suspended} - {*view.suspended})


def takes_away(step: Step, view: View) -> bool:
    """Whether a member that serves now will stop doing what it does."""
    if isinstance(step, Reconfigure):
        leaves = any(member.serving and pod not in step.configs for pod, member in view.members.items())
        return leaves or suspends(step, view)
    return isinstance(step, StepDown) or (isinstance(step, Restart) and view.member(step.pod).serving)


def disturbs_clients(step: Step, view: View) -> bool:
    """A set with no primary has none that could be disturbed any more."""
    configs, primary = view.configs or {}, view.primary
    if configs and primary is None:
        return False
    if isinstance(step, Scale):
        leaving = (f"{step.statefulset}-{n}" for n in range(step.replicas, view.replicas.get(step.statefulset, 0)))
        return any(view.member(pod).serving for pod in leaving)
    if isinstance(step, Reconfigure) and {*replace(view, configs=step.configs).suspended} < {*view.suspended}:
        return takes_away(step, view)  # A vote that is given back belongs to a refill that has begun.
    if isinstance(step, Reconfigure) and primary in step.configs:
        # MongoDB would hold an election of its own.
        favoured = max(config.priority for config in step.configs.values()) > step.configs[primary].priority
        if favoured and max(config.priority for config in configs.values()) <= configs[primary].priority:
            return True
    return isinstance(step, Readdress) or takes_away(step, view)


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
    return wait_for([pod for pod in view.members if pod not in view.pods and not is_external(pod)], "to stop")


def wait_for(pods: list[str], what: str) -> Wait | None:
    return Wait(f"wait for {', '.join(pods)} {what}", tuple(pods)) if pods else None


def await_ready(view: View, pods: Iterable[str]) -> Wait | None:
    return wait_for([pod for pod in pods if not view.member(pod).up], "to be ready")


def forecast(next_step: Callable[[Goal, View], Step | None], goal: Goal, view: View) -> list[Step]:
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
            members = {pod: member for pod, member in view.members.items() if pod != step.pod}
            claims = view.claims | ({step.pod: ""} if step.wipe else {})
            return replace(view, members=members, claims=claims, on_trial=view.on_trial | {step.pod})
        case Initiate():
            founder = replace(view.member(step.pod), state=State.SECONDARY, set_id=FORESEEN_ID)
            return replace(view, configs={step.pod: step.config}, members=view.members | {step.pod: founder})
        case RecordIdentity():
            return replace(view, recorded_id=step.set_id, claims=view.claims | dict.fromkeys(step.pods, step.set_id))
        case Reconfigure():
            left = {
                pod: replace(member, state=State.REMOVED, ready=False, seen_by_primary=False)
                for pod, member in view.members.items()
                if member.serving and pod not in step.configs
            }
            horizons = {pod: horizon(goal.horizons | view.horizons, pod) for pod in step.configs if view.horizons}
            return replace(view, configs=step.configs, members=view.members | left, horizons=horizons)
        case SetHorizons():
            return replace(view, horizons=step.horizons)
        case Readdress():
            return replace(view, misaddressed={pod: new for pod, new in view.misaddressed.items() if pod != step.pod})
        case StepDown():
            states = {step.pod: State.SECONDARY, step.successors[0]: State.PRIMARY}
            return replace(view, members=view.members | {p: replace(view.member(p), state=states[p]) for p in states})
        case EndMaintenance():
            member = view.member(step.pod)
            member = replace(member, marked=False, state=State.SECONDARY if step.entered else member.state)
            return replace(view, members=view.members | {step.pod: member})
        case PinWriteConcern():
            return replace(view, write_concern=step.write_concern)
        case Wait():
            return _after_wait(goal, view, step)
        case _:
            return replace(view, pdb=None)


def _after_wait(goal: Goal, view: View, wait: Wait) -> View:
    if view.configs is None and (set_id := view.recorded_id or max(view.claims.values(), default="")):
        view = replace(view, configs=dict(goal.configs), recorded_id=set_id)
    configs, members, claims = view.configs or {}, dict(view.members), dict(view.claims)
    for pod in wait.pods:
        if pod not in view.pods and not is_external(pod):
            members.pop(pod, None)
        elif goal.configs and pod not in configs:
            members[pod] = replace(view.member(pod), state=State.EMPTY)
            claims = claims if is_external(pod) else {pod: ""} | claims
        else:
            role = State.ROUTER if not goal.configs else State.ARBITER if configs[pod].arbiter else State.SECONDARY
            state = State.PRIMARY if pod == view.primary else role
            member = replace(view.member(pod), state=state, ready=True, caught_up=True)
            members[pod] = replace(member, seen_by_primary=True, seen_by_all=True, seeks_primary=False)
    if isinstance(wait, AwaitPrimary):
        elected = max((pod for pod in members if pod in configs), key=lambda pod: configs[pod].priority)
        members[elected] = replace(members[elected], state=State.PRIMARY)
    return replace(view, members=members, claims=claims, settled=True, without_primary=False)
