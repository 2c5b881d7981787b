"""A member: its address, its place in Kubernetes, and its settings in the replica set config."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

MOST_VOTERS = 7


MOST_MEMBERS = 50


def statefulset_of(pod: str) -> str:
    return pod.rpartition("-")[0]


def ordinal_of(pod: str) -> int:
    return int(pod.rpartition("-")[2])


@dataclass(frozen=True)
class MemberConfig:
    """A member's settings in the replica set config."""

    votes: int = 1
    priority: float = 1
    hidden: bool = False
    arbiter: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    delay: int = 0


def majority(voters: int) -> int:
    return voters // 2 + 1


def write_majority(configs: Collection[MemberConfig]) -> int:
    """How many members must hold a `w: majority` write."""
    return min(majority(sum(config.votes for config in configs)), sum(s.votes for s in configs if not s.arbiter))
