"""Plans which replica sets are shards, and the balancer's pause during a rollout."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._errors import InputError, Refusal
from .._spec.model import Cluster, Part, Unit
from .record import Record
from .reports import Reports
from .steps import Step


@dataclass(frozen=True)
class Sharding:
    """What the config servers hold."""

    draining: dict[str, bool] = field(default_factory=dict)  # By shard.
    balancing: bool = True


@dataclass(frozen=True)
class AddShard(Step):
    unit: Unit


@dataclass(frozen=True)
class RemoveShard(Step):
    unit: Unit


@dataclass(frozen=True)
class SetBalancer(Step):
    on: bool


def plan_shards(cluster: Cluster, record: Record, sharding: Sharding) -> list[Step]:
    for name in sorted(sharding.draining.keys() - {unit.name for unit in cluster.units}):
        raise InputError(
            "mongodb_replsets", f"the cluster has a shard '{name}' that is not listed. Remove it in MongoDB first."
        )
    steps: list[Step] = []
    for unit in cluster.units_of(Part.REPLSETS):
        if unit.name not in sharding.draining:
            steps.append(AddShard(f"add {unit.service} as shard {unit.name}", unit))
        elif sharding.draining[unit.name]:
            raise InputError(
                f"{unit.groups[0].path}.state",
                f"shard {unit.name} is draining, which MongoDB cannot take back. Set state: absent to finish.",
            )
    for unit in cluster.units:
        if unit.absent and unit.name in sharding.draining:
            if not (sharding.balancing or record.balancer_paused):
                raise Refusal(f"Shard {unit.name} cannot drain while the balancer is off. Start the balancer.")
            steps.append(RemoveShard(f"drain shard {unit.name} and remove it", unit, irreversible=True))
        if unit.absent and f"port.{unit.name}" in record.data and not record.is_removed(unit.name):
            steps.append(record.change(f"record that {unit.name} is no shard", {f"removed.{unit.name}": "true"}))
    return steps


def removal_warnings(steps: list[Step], home: Reports) -> list[str]:
    if not any(report.compatibility.get("version", "").startswith("7.") for report in home.values()):
        return []
    return [
        f"Before MongoDB 8.0, writes to the unsharded collections of {step.unit.name} fail while they move."
        for step in steps
        if isinstance(step, RemoveShard)
    ]


def plan_pause(record: Record, sharding: Sharding) -> list[Step]:
    """The note comes first, so that the run after a killed one knows the balancer was on."""
    if not sharding.balancing:
        return []
    note = [] if record.balancer_paused else [record.change("note that the balancer was on", {"balancer": "paused"})]
    return [*note, SetBalancer("stop the balancer for the rollout", on=False)]


def plan_resume(record: Record) -> list[Step]:
    if not record.balancer_paused:
        return []
    return [
        SetBalancer("start the balancer again", on=True),
        record.change("note that the balancer is as it was found", {"balancer": None}),
    ]
