"""What the member planners know of a replica set or of the routers, and what they aim for."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._base.data import Json
from ...._model.layout import DEFAULT_LAYOUT, Layout
from ...._model.member import MemberConfig, is_external, majority, write_majority
from ...._model.reports import State
from ...._model.steps import Step


@dataclass(frozen=True)
class MemberState:
    """A pod and the server in it, or an external member. The default is a pod that does not exist."""

    name: str
    uid: str = ""
    claim: str = ""
    state: State = State.SILENT
    ready: bool = False
    caught_up: bool = False
    seen_by_primary: bool = False
    seen_by_all: bool = True  # By every serving voter. One that cannot hear a new primary calls another election.
    seeks_primary: bool = False  # It does not know the primary yet, and one of the two has just started.
    restart: str = ""  # Why it must restart, if it must.
    wipe: str = ""  # The UID of its claim, if that must go too.
    losing_claim: bool = False
    cut_off: bool = False  # Its Kubernetes node has stopped reporting, so nobody knows whether it runs.
    unschedulable: bool = False
    set_id: str = ""
    in_maintenance: bool = False
    needs_maintenance: bool = False  # Before it stops.
    marked: bool = False  # By a run that was about to put it into maintenance. Without that, the mode is its owner's.

    @property
    def serving(self) -> bool:
        return self.state in (State.PRIMARY, State.SECONDARY, State.ARBITER, State.ROUTER)

    @property
    def up(self) -> bool:
        """By MongoDB's word and by Kubernetes'."""
        return self.serving and self.ready

    @property
    def dependable(self) -> bool:
        return self.serving and self.caught_up and self.seen_by_primary

    @property
    def down(self) -> bool:
        """Silent to everyone. One that only we cannot reach may be holding the majority up."""
        return self.state is State.SILENT and not (self.ready or self.seen_by_primary or self.cut_off)


@dataclass(frozen=True)
class View:
    replicas: dict[str, int]
    members: dict[str, MemberState]
    configs: dict[str, MemberConfig] | None = None  # The replica set config, if any member has one.
    recorded_id: str = ""
    claims: dict[str, str] = field(default_factory=dict)  # The set ID on each claim that has had a volume, by pod.
    layout: Layout = DEFAULT_LAYOUT
    write_concern: Json | None = None
    pdb: Step | None = None  # What the disruption budget needs.
    pdb_loosens: bool = False
    settled: bool = True  # The StatefulSet controller has seen the latest templates.
    without_primary: bool = False  # For longer than an election takes.
    on_trial: frozenset[str] = frozenset()  # Pods that must serve before a serving one restarts.
    horizons: dict[str, str] = field(default_factory=dict)  # Every member's outside address, or nobody's.
    misaddressed: dict[str, str] = field(default_factory=dict)  # The address that each should have instead.

    def member(self, pod: str) -> MemberState:
        return self.members.get(pod) or MemberState(pod)

    @property
    def primary(self) -> str | None:
        return next((pod for pod, member in self.members.items() if member.state is State.PRIMARY), None)

    @property
    def suspended(self) -> list[str]:
        """The members that lack their vote or priority only because their volume goes."""
        return [pod for pod, config in (self.configs or {}).items() if config.is_suspended]

    @property
    def pods(self) -> list[str]:
        """Those that the StatefulSets should be running."""
        return [f"{name}-{ordinal}" for name, count in self.replicas.items() for ordinal in range(count)]


@dataclass(frozen=True)
class Goal:
    name: str
    replicas: dict[str, int]
    configs: dict[str, MemberConfig] = field(default_factory=dict)
    write_concern: Json | None = None
    reshape: bool = True  # False keeps the members as they are, and only restarts and switches over.
    primary_among: frozenset[str] | None = None
    horizons: dict[str, str] = field(default_factory=dict)  # Of those members that have one.
    seeds: tuple[str, ...] = ()  # Members elsewhere that may hold the set while none of ours does.
    initiates: bool = True
    keeps_copies: bool = False  # A volume goes only while every other member with data serves.

    @property
    def pods(self) -> list[str]:
        return View(self.replicas, {}).pods

    @property
    def own_members(self) -> list[str]:
        return [name for name in self.configs if not is_external(name)]


def holds_majorities(view: View, configs: dict[str, MemberConfig], without: str = "") -> bool:
    """Whether these members, as they are now, can elect a primary and acknowledge writes."""
    voting = [
        config for pod, config in configs.items() if config.votes and pod != without and view.member(pod).dependable
    ]
    voters = sum(config.votes for config in configs.values())
    writers = sum(not config.arbiter for config in voting)
    return len(voting) >= majority(voters) and writers >= write_majority(configs.values())
