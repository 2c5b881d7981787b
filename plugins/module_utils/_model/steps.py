"""What a plan is made of, and the steps that write Kubernetes objects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.data import Json, counted
from .._base.errors import Refusal


@dataclass(frozen=True)
class Step:
    """`text` says in plain words what is done, and why."""

    text: str
    restarts: int = field(default=0, kw_only=True)
    elections: int = field(default=0, kw_only=True)
    irreversible: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Wait(Step):
    """Changes nothing. `pods` are those that it is for."""

    pods: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Apply(Step):
    """Creates `wanted` if `live` is None, and otherwise sets our fields."""

    wanted: Json
    live: Json | None
    new_pods: bool = False


@dataclass(frozen=True)
class Patch(Step):
    kind: str
    name: str
    patch: Json = field(repr=False)


@dataclass(frozen=True)
class Delete(Step):
    live: Json


def changes(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if not isinstance(step, Wait)]


def summary(steps: list[Step]) -> str:
    if not changes(steps):
        return "nothing to change"
    irreversible = sum(step.irreversible for step in steps)
    parts = [
        counted(len(changes(steps)), "step"),
        counted(sum(step.restarts for step in steps), "restart"),
        counted(sum(step.elections for step in steps), "election"),
        f"{irreversible} irreversible" if irreversible else "nothing irreversible",
    ]
    return ", ".join(parts)


def check_disruption(steps: Iterable[Step], allowed: str) -> None:
    excess = [
        step.text
        for step in steps
        if (step.elections and allowed != "election") or (step.restarts and allowed == "none")
    ]
    if excess:
        raise Refusal(f"mongodb_allow_disruption is '{allowed}', but the plan needs to: {'; '.join(excess)}.")
