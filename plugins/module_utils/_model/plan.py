"""A plan as a whole: its cost, the ID that binds a later run to it, and the limits that it must keep."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, is_dataclass
from itertools import takewhile
from typing import Any

from .._base.data import Json, counted
from .._base.errors import InputError, Refusal
from .._base.generated import without_generated
from .steps import Restart, Step, Write, changes

_ITERATIONS = 100_000


@dataclass
class Plan:
    """`stages` holds the steps of each stage of a deploy; `inputs`, the lists for the general modules."""

    stages: dict[str, list[Step]] = field(default_factory=dict)
    inputs: dict[str, Json] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    deferred: list[str] = field(default_factory=list)  # What waits for the maintenance window.

    @property
    def steps(self) -> list[Step]:
        return [step for steps in self.stages.values() for step in steps]


def disturbs(step: Step) -> bool:
    """The restart of a server that is down does not."""
    return step.disturbs_clients or (bool(step.restarts or step.elections) and not isinstance(step, Restart))


def undisturbing(steps: list[Step]) -> list[Step]:
    """Those before the first that disturbs, unless they only wait for it."""
    before = list(takewhile(lambda step: not disturbs(step), steps))
    return before if changes(before) or len(before) == len(steps) else []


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


def headline(steps: list[Step], identifier: str) -> str:
    """A pod that is waited for may yet turn out to need a restart."""
    if changes(steps):
        return f"plan {identifier}: {summary(steps)}"
    return f"no change is planned yet, but a deploy must {steps[0].text}" if steps else summary(steps)


def plan_id(steps: Iterable[Step], target: str, key: str = "") -> str:
    """Covers all that would be written, secrets too. The hash is keyed and slow, so that it gives none of them away."""
    written = [[type(step).__name__, step.component, step.writes, _settled(step.content)] for step in changes(steps)]
    # Sorted, since a member that lags for a moment changes the order of a rollout.
    text = json.dumps([target, sorted(json.dumps(one, sort_keys=True) for one in written)]).encode()
    salt = f"{target} {key}".encode()
    return hashlib.pbkdf2_hmac("sha256", text, salt, _ITERATIONS if written else 1).hex()[:10]


def _settled(value: Any) -> Any:
    """As plain data, and the same in every plan that would do the same."""
    if is_dataclass(value) and not isinstance(value, type):
        return _settled(asdict(value))
    if isinstance(value, dict):
        return {key: _settled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_settled(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return without_generated(value) if isinstance(value, str) else value


def require_plan(accepted: str, found: str, steps: list[Step]) -> None:
    """`accepted` holds the IDs that the user approved, with whatever was pasted along."""
    approved = re.findall(r"\b[0-9a-f]{10}\b", accepted.lower())
    if found in approved or not changes(steps):
        return
    if not approved:
        raise InputError(
            "mongodb_plan_id",
            f"'{accepted}' is no plan ID. One has ten hexadecimal digits, and --check prints it. In YAML, quote it.",
        )
    raise InputError(
        "mongodb_plan_id",
        f"the plan is now {found}, not {' or '.join(approved)}: the inventory or the cluster has changed, if only in a "
        f"value that no step shows, such as a password. It would: {'; '.join(step.text for step in changes(steps))}.",
    )


def approval_of(steps: Iterable[Step]) -> list[str]:
    return sorted({" ".join(write) for step in steps for write in step.allows})


def check_approval(steps: Iterable[Step], approved: Collection[str]) -> None:
    def is_approved(write: Write) -> bool:
        return " ".join(write) in approved or " ".join(write._replace(name="")) in approved

    if others := [step.text for step in steps if not (step.routine or all(map(is_approved, step.writes)))]:
        raise InputError(
            "mongodb_plan_id",
            f"the run would now have to {'; '.join(others)}, which the approved plan does not have. Plan again.",
        )


def check_disruption(steps: Iterable[Step], allowed: str) -> None:
    excess = [
        step.text
        for step in steps
        if (step.elections and allowed != "election") or (step.restarts and allowed == "none")
    ]
    if excess:
        raise Refusal(
            f"mongodb_allow_disruption is '{allowed}', but the plan needs to: {'; '.join(dict.fromkeys(excess))}."
        )
