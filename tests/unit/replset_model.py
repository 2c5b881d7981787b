"""A replica set on Kubernetes, small enough to run thousands of times.

It shares no logic with the planner. A step that MongoDB would refuse, or that breaks a safety rule,
raises Violation.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count

from plugins.module_utils._features.members.plan import steps as steps
from plugins.module_utils._features.members.plan.view import MemberState, View
from plugins.module_utils._model.member import SUSPENDED_TAG
from plugins.module_utils._model.reports import State
from plugins.module_utils._model.steps import Restart, Scale, Wait

SET_ID = "5e7"
_uids = map(str, count())


class Violation(AssertionError):
    pass


def require(condition, rule):
    if not condition:
        raise Violation(rule)


class Health(StrEnum):
    WELL = "well"
    DOWN = "down"
    SYNCING = "syncing"  # It votes, and acknowledges no write.
    LAGGING = "lagging"
    UNREACHABLE = "unreachable"  # To us alone: it votes and acknowledges writes.
    CUT_OFF = "cut off"  # It answers us, and no other member.


class Cure(StrEnum):
    TIME = "time"
    RESTART = "restart"
    NONE = "none"


@dataclass
class Pod:
    health: Health = Health.DOWN
    cure: Cure = Cure.TIME
    outdated: bool = False
    uid: str = field(default_factory=_uids.__next__)


@dataclass
class Claim:
    holds_set: bool = False
    mark: str = ""
    doomed: bool = False  # A resync names it.
    uid: str = field(default_factory=_uids.__next__)


def voters(config):
    return {pod for pod, one in config.items() if one.votes}


def writers(config):
    return {pod for pod in voters(config) if not config[pod].arbiter}


def electable(config):
    return {pod for pod, one in config.items() if one.priority > 0}


def elects(config, pods):
    return 2 * len(voters(config) & pods) > len(voters(config))


def acknowledges(config, pods):
    return writers(config) <= pods or 2 * len(writers(config) & pods) > len(voters(config))


def check_config(config):
    require(len(config) <= 50, "at most 50 members")
    require(1 <= len(voters(config)) <= 7, "1 to 7 voters")
    for one in config.values():
        require(not one.priority or (one.votes and not one.hidden and not one.arbiter), "priority needs a vote")
        require(one.votes or not one.arbiter, "an arbiter votes")


class ReplicaSet:
    def __init__(self, goal=None):
        """Healthy and at `goal`, or not yet created."""
        self.replicas, self.pods, self.claims = {}, {}, {}
        self.config = self.primary = self.write_concern = None
        self.record = ""
        self.restarts, self.elections = Counter(), 0
        self.on_trial, self.without_primary = set(), False  # All that a run remembers.
        self.staying = set()  # A member on its way out need not be rolled.
        if goal:
            self.replicas, self.config, self.record = dict(goal.replicas), dict(goal.configs), SET_ID
            self.pods = {pod: Pod(Health.WELL) for pod in goal.configs}
            self.claims = {pod: Claim(holds_set=True, mark=SET_ID) for pod in goal.configs}
            self.write_concern = goal.write_concern
            self.primary = max(goal.configs, key=lambda pod: goal.configs[pod].priority)

    def those(self, *healths):
        return {name for name, pod in self.pods.items() if pod.health in healths}

    @property
    def voting(self):
        return set(self.pods) - self.those(Health.DOWN, Health.CUT_OFF)

    @property
    def current(self):
        return self.those(Health.WELL, Health.UNREACHABLE)

    @property
    def due(self):
        return {name for name, pod in self.pods.items() if pod.outdated or self.claims[name].doomed}

    def view(self):
        answering = set(self.pods) - self.those(Health.DOWN, Health.UNREACHABLE)
        led = self.primary in answering
        return View(
            replicas=dict(self.replicas),
            members={name: self._member(name, name in answering, led) for name in self.pods},
            configs=dict(self.config) if any(self.claims[name].holds_set for name in answering) else None,
            recorded_id=self.record,
            claims={name: claim.mark for name, claim in self.claims.items()},
            write_concern=self.write_concern if led else None,
            without_primary=self.without_primary and not led,
            on_trial=frozenset(self.on_trial),
        )

    def _member(self, name, answers, led):
        pod, claim, config = self.pods[name], self.claims[name], (self.config or {}).get(name)
        if not answers:
            state = State.SILENT
        elif config is None:
            state = State.REMOVED if claim.holds_set else State.EMPTY
        elif pod.health is Health.SYNCING:
            state = State.SYNCING
        else:
            state = State.PRIMARY if name == self.primary else State.ARBITER if config.arbiter else State.SECONDARY
        return MemberState(
            name,
            uid=pod.uid,
            state=state,
            ready=config is not None and pod.health not in (Health.DOWN, Health.SYNCING),
            # On an idle set, a member that is cut off has every write.
            caught_up=not led
            or state is State.ARBITER
            or (bool(config) and pod.health in (Health.WELL, Health.CUT_OFF)),
            seen_by_primary=led
            and config is not None
            and pod.health in (Health.WELL, Health.LAGGING, Health.UNREACHABLE),
            restart="it is due" if pod.outdated or claim.doomed else "",
            wipe=claim.uid if claim.doomed else "",
            set_id=SET_ID if answers and claim.holds_set else "",
        )

    def recover(self, name, gradually=False):
        """Whether time does anything for this pod."""
        pod = self.pods.get(name)
        if pod is None or pod.health is Health.WELL or pod.cure is not Cure.TIME:
            return False
        stages = {Health.DOWN: Health.SYNCING, Health.SYNCING: Health.LAGGING}
        pod.health = stages.get(pod.health, Health.WELL) if gradually else Health.WELL
        self.claims[name].holds_set |= name in (self.config or {})
        return True

    def hold_election(self):
        """Whether the primary changes, for want of one or by priority."""
        config = self.config or {}
        candidates = sorted(electable(config) & self.current)
        if not candidates or not elects(config, self.voting):
            return False
        best = max(candidates, key=lambda pod: config[pod].priority)
        if self.primary and config[self.primary].priority >= config[best].priority:
            return False
        self.primary = best
        self.elections += 1
        return True

    def apply(self, step):
        """Whether anything came of it, which for a wait is not certain."""
        if isinstance(step, Wait):
            recovered = [self.recover(pod) for pod in step.pods]
            return (isinstance(step, steps.AwaitPrimary) and not self.primary and self.hold_election()) or any(
                recovered
            )
        {
            Scale: self._scale,
            Restart: self._restart,
            steps.Initiate: self._initiate,
            steps.RecordIdentity: self._record,
            steps.Reconfigure: self._reconfigure,
            steps.StepDown: self._step_down,
            steps.PinWriteConcern: self._pin,
        }[type(step)](step)
        if self.primary and not elects(self.config, self.voting):
            self.primary = None
        return True

    def _scale(self, step):
        before = self.replicas.get(step.statefulset, 0)
        for name in (f"{step.statefulset}-{ordinal}" for ordinal in range(step.replicas, before)):
            require(name not in (self.config or {}), "a member leaves the config before its pod goes")
            del self.pods[name]
        for name in (f"{step.statefulset}-{ordinal}" for ordinal in range(before, step.replicas)):
            self.pods[name] = Pod()
            self.claims.setdefault(name, Claim())
        self.replicas[step.statefulset] = step.replicas

    def _restart(self, step):
        name, config = step.pod, self.config or {}
        pod = self.pods[name]
        require(step.uid == pod.uid and name in self.due, "only a pod that is due restarts")
        require(not self.restarts[name], "no pod restarts twice")
        if self.primary and name in voters(config):
            self._check_voter_can_go(name)
        if step.wipe:
            require(self.claims[name].doomed and step.wipe == self.claims[name].uid, "only a named claim is deleted")
            require(self.primary not in (None, name), "a volume goes only while a primary has the data")
            if pod.health in (Health.WELL, Health.LAGGING) and len(writers(config)) > 2:
                require(name not in writers(config), "no write is acknowledged by a member whose volume goes")
            self.claims[name] = Claim()
        if name == self.primary:
            require(electable(config) == {name}, "the primary steps down before it restarts")
            self.primary = None
        self.pods[name] = Pod(cure=Cure.NONE if pod.cure is Cure.NONE else Cure.TIME)
        self.restarts[name] += 1
        self.on_trial.add(name)

    def _check_voter_can_go(self, name):
        others = set(self.config) - {name}
        for holds, pods, what in ((elects, self.voting, "election"), (acknowledges, self.current, "write")):
            if holds(self.config, pods) and holds(self.config, others):
                require(holds(self.config, pods - {name}), f"a restart keeps the {what} majority")
        if self.pods[name].health not in (Health.DOWN, Health.SYNCING):
            away = (others - self.voting) | (self.those(Health.SYNCING) & set(self.restarts))
            require(not away & voters(self.config), "one voter at a time")

    def _initiate(self, step):
        held = any(claim.holds_set or claim.mark for claim in self.claims.values())
        require(not held and not self.record, "no initiate over an earlier set")
        asked = set(self.pods) - self.those(Health.DOWN, Health.UNREACHABLE)
        require(set(self.claims) <= asked, "no initiate while a member cannot be asked")
        require(step.config.priority, "the founder is electable")
        self.config = {step.pod: step.config}
        check_config(self.config)
        self.claims[step.pod].holds_set = True

    def _record(self, step):
        require(step.set_id == SET_ID, "the ID recorded is the set's")
        self.record = step.set_id
        for name in step.pods:
            self.claims[name].mark = step.set_id

    def _pin(self, step):
        require(self.primary, "a write needs a primary")
        self.write_concern = step.write_concern

    def _reconfigure(self, step):
        old, new = self.config, step.configs
        self._check_mongodb_accepts(old, new)
        require(elects(new, self.voting), "a reconfig keeps the election majority")
        joining = set(new) - set(old)
        if acknowledges(old, self.current):
            require(acknowledges(new, self.current - joining), "a reconfig keeps the write majority")
        for name in writers(new) - writers(old):
            if name in old and SUSPENDED_TAG in old[name].tags:
                require(name in self.voting, "a vote goes back only to a member that is there")
            else:
                require(name in old and name in self.current, "a vote goes only to a caught-up secondary")
        if joining:
            require(joining <= set(self.pods), "a member has a pod before it joins")
            self._check_no_rollout()
        for name in joining - self.those(Health.DOWN):
            self.claims[name].holds_set = True
            if self.pods[name].health is Health.WELL:
                self.pods[name].health = Health.SYNCING
        self.config = dict(new)

    def _check_no_rollout(self):
        require(not self.due & self.staying, "no member joins while a rollout is pending")
        unproven = self.on_trial & self.staying & set(self.config) & self.those(Health.DOWN)
        require(not unproven, "no member joins before the last restarted one is back")

    def _check_mongodb_accepts(self, old, new):
        check_config(new)
        require(self.primary in electable(new), "the primary stays electable")
        require(len(voters(old) ^ voters(new)) <= 1, "one voter added or removed at a time")
        require(all(old[pod].arbiter == new[pod].arbiter for pod in old.keys() & new), "arbiterOnly cannot change")
        if not elects(old, writers(old)):
            require(len(electable(new)) == 1, "from one writable voter, the secondary of a PSA is not electable")
        if voters(new) - writers(new) - set(old):
            require(self.write_concern, "an arbiter needs a pinned write concern")

    def _step_down(self, step):
        require(step.pod == self.primary, "only the primary steps down")
        heirs = [pod for pod in step.successors if pod in (electable(self.config) & self.current) - {step.pod}]
        require(heirs, "a step-down needs a caught-up electable secondary")
        require(acknowledges(self.config, self.current), "a step-down needs a caught-up majority")
        self.primary = max(heirs, key=lambda pod: self.config[pod].priority)
        self.elections += 1

    def converge(self, next_step, goal, between=lambda step: None):
        """The steps taken. If the last is a wait, it is one that would never end."""
        self.staying, taken = set(goal.configs), []
        while (step := next_step(goal, self.view())) is not None:
            taken.append(step)
            require(len(taken) < 500, f"the plan ends, but keeps to: {step.text}")
            if not self.apply(step):
                break
            between(step)
        return taken

    def is_at(self, goal):
        return (
            self.config == goal.configs
            and set(self.pods) == set(goal.configs) == self.those(Health.WELL, Health.LAGGING, Health.CUT_OFF)
            and not self.due
            and self.record == SET_ID
            and self.config[self.primary].priority == max(config.priority for config in self.config.values())
        )
