"""A member: its address, its place in Kubernetes, and its settings in the replica set config."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .._base.data import Json

MOST_VOTERS = 7
MOST_MEMBERS = 50
# On a member that has no vote while its volume goes. The value is the priority that it had.
SUSPENDED_TAG = "operatorless-suspended"


@dataclass(frozen=True)
class MemberConfig:
    """A member's settings in the replica set config."""

    votes: int = 1
    priority: float = 1
    hidden: bool = False
    arbiter: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    delay: int = 0

    @classmethod
    def of(cls, member: Json) -> MemberConfig:
        return cls(
            votes=int(member["votes"]),
            priority=member["priority"],
            hidden=member["hidden"],
            arbiter=member["arbiterOnly"],
            tags=member["tags"],
            delay=member.get("secondaryDelaySecs", 0),
        )

    @property
    def is_suspended(self) -> bool:
        return SUSPENDED_TAG in self.tags and not self.priority

    def suspended(self) -> MemberConfig:
        kept = {SUSPENDED_TAG: str(float(self.unsuspended().priority))}
        return replace(self, votes=0, priority=0, tags=self.tags | kept)

    def unsuspended(self) -> MemberConfig:
        if not self.is_suspended:
            return self
        tags = dict(self.tags)
        return replace(self, votes=1, priority=float(tags.pop(SUSPENDED_TAG)), tags=tags)


def is_external(name: str) -> bool:
    """One of our members goes by its pod's name, and any other by its address."""
    return ":" in name


@dataclass(frozen=True)
class External:
    """A member that is not one of our pods."""

    address: str
    settings: Json = field(default_factory=dict)  # Those of MemberConfig that the inventory gives.
    absent: bool = False
    site: str = ""  # The other site whose runs keep its settings, if ours do not.
    pod: str = ""  # Its name there.

    def applied_to(self, config: MemberConfig) -> MemberConfig:
        wanted = replace(config, **self.settings)
        if self.settings.get("priority"):
            return replace(wanted, votes=1, hidden=False)
        return wanted if wanted.votes and not wanted.hidden else replace(wanted, priority=0)


def resync_advice(cluster: str, pods: Collection[str]) -> str:
    return f"run the resync playbook with mongodb_members={','.join(pods)} and mongodb_confirm={cluster}"


def majority(voters: int) -> int:
    return voters // 2 + 1


def write_majority(configs: Collection[MemberConfig]) -> int:
    """How many members must hold a `w: majority` write."""
    return min(majority(sum(config.votes for config in configs)), sum(s.votes for s in configs if not s.arbiter))


def needs_every_writer(configs: Collection[MemberConfig]) -> bool:
    return sum(config.votes for config in configs if not config.arbiter) <= write_majority(configs)


def count_electable(configs: Collection[MemberConfig]) -> int:
    return sum(config.priority > 0 for config in configs)


class Place(NamedTuple):
    """Where in Kubernetes a server runs."""

    statefulset: str
    ordinal: int

    @classmethod
    def of(cls, pod: str) -> Place:
        """By Kubernetes' rule for a StatefulSet's pods. Any other name is in none."""
        statefulset, _hyphen, ordinal = pod.rpartition("-")
        return cls(statefulset, int(ordinal)) if ordinal.isdecimal() else cls("", 0)


@dataclass(frozen=True)
class Member:
    address: str  # As MongoDB knows it.
    pod: str
    place: Place
    claim: str


@dataclass(frozen=True)
class Fence:
    """The members that a recovery gave up. Each sets its data aside once for each token."""

    token: str = ""
    pods: tuple[str, ...] = ()

    @classmethod
    def of(cls, words: Sequence[str]) -> Fence:
        return cls(words[0], tuple(words[1:])) if words else cls()

    def __str__(self) -> str:
        return " ".join([self.token, *self.pods])
