"""Plans which replica sets are shards, and the balancer's pause during a rollout."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import InputError, Refusal
from ..._model.record import Record
from ..._model.reports import Reports, Sharding
from ..._model.spec import Cluster, Component, Part
from ..._model.steps import Step


@dataclass(frozen=True)
class AddShard(Step):
    component: Component


@dataclass(frozen=True)
class RemoveShard(Step):
    component: Component


@dataclass(frozen=True)
class SetBalancer(Step):
    on: bool


def plan_shards(cluster: Cluster, record: Record, sharding: Sharding) -> list[Step]:
    for name in sorted(sharding.draining.keys() - {component.name for component in cluster.components}):
        raise InputError(
            "mongodb_replsets", f"the cluster has a shard '{name}' that is not listed. Remove it in MongoDB first."
        )
    steps: list[Step] = []
    for component in cluster.components_of(Part.REPLSETS):
        if component.name not in sharding.draining:
            steps.append(AddShard(f"add {component.service} as shard {component.name}", component))
        elif sharding.draining[component.name]:
            raise InputError(
                f"{component.groups[0].path}.state",
                f"shard {component.name} is draining, which MongoDB cannot take back. Set state: absent to finish.",
            )
    for component in cluster.components:
        if component.absent and component.name in sharding.draining:
            if not (sharding.balancing or record.balancer_paused):
                raise Refusal(f"Shard {component.name} cannot drain while the balancer is off. Start the balancer.")
            steps.append(RemoveShard(f"drain shard {component.name} and remove it", component, irreversible=True))
        if component.absent and f"port.{component.name}" in record.data and not record.is_removed(component.name):
            steps.append(
                record.change(f"record that {component.name} is no shard", {f"removed.{component.name}": "true"})
            )
    return steps


def removal_warnings(steps: list[Step], home: Reports) -> list[str]:
    if not any(report.compatibility.get("version", "").startswith("7.") for report in home.values()):
        return []
    return [
        f"Before MongoDB 8.0, writes to the unsharded collections of {step.component.name} fail while they move."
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
