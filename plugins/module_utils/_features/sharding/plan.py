"""Plans which replica sets are shards, and the balancer's pause during a rollout."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from ..._base.data import Json, dig
from ..._base.errors import InputError, Refusal
from ..._model.cluster import Cluster
from ..._model.component import Component
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import component_pods, component_statefulsets, is_failing, is_ready, server_runs
from ..._model.record import Record
from ..._model.reports import Reports, Sharding
from ..._model.spec import Balancer
from ..._model.steps import Step
from ..._model.unfinished import BalancerPause

PAUSE, ROLLOUT_PAUSE = BalancerPause("paused"), BalancerPause("rollout")
MEND_FIRST = "Deploy without state: absent to bring it back, and then with it again."


@dataclass(frozen=True)
class AddShard(Step):
    seeds: tuple[str, ...]


@dataclass(frozen=True)
class RemoveShard(Step):
    pass


@dataclass(frozen=True)
class SetBalancer(Step):
    on: bool
    routine = True


@dataclass(frozen=True)
class DeclareBalancer(SetBalancer):
    routine = False


@dataclass(frozen=True)
class SetWindow(Step):
    window: Json


def add_shard(component: Component, irreversible: bool = False) -> AddShard:
    seeds = tuple(component.address(pod) for pod, config in component.configs.items() if config.priority)
    text = f"add {component.service} as shard {component.set_name}"
    return AddShard(text, seeds, component=component.name, disturbs_backups=True, irreversible=irreversible)


def _plan_balancer(wanted: Balancer, record: Record, sharding: Sharding) -> list[Step]:
    steps: list[Step] = []
    if wanted.window not in (None, sharding.window):
        hours = "from {start} to {stop}".format_map(wanted.window) if wanted.window else "at any time"
        steps.append(SetWindow(f"let the balancer work {hours}", wanted.window or {}))
    # One that a run has paused is started by the end of that pause.
    if wanted.enabled not in (None, sharding.balancing) and not (wanted.enabled and record.find(BalancerPause)):
        text = f"{'start' if wanted.enabled else 'stop'} the balancer"
        steps.append(DeclareBalancer(text, bool(wanted.enabled), disturbs_backups=True))
    return steps


def plan_shards(cluster: Cluster, record: Record, sharding: Sharding) -> list[Step]:
    if cluster.join or cluster.existing.converting:
        return []
    if not cluster.leads:
        return _follow_removals(cluster, record, sharding)
    for name in sorted(sharding.draining.keys() - {component.set_name for component in cluster.components}):
        raise InputError(
            "mongodb_replsets", f"the cluster has a shard '{name}' that is not listed. Remove it in MongoDB first."
        )
    declared = cluster.balancer or Balancer()
    steps = _plan_balancer(declared, record, sharding)
    for component in cluster.shards:
        if component.set_name not in sharding.draining:
            steps.append(add_shard(component))
        elif sharding.draining[component.set_name]:
            raise InputError(
                f"{component.groups[0].path}.state",
                f"shard {component.name} is draining, which MongoDB cannot take back. Set state: absent to finish.",
            )
    for component in cluster.components:
        if component.absent and component.set_name in sharding.draining:
            if declared.enabled is False or not (declared.enabled or sharding.balancing or record.find(BalancerPause)):
                raise Refusal(
                    f"Shard {component.name} cannot drain while the balancer is off. Set mongodb_balancer.enabled."
                )
            steps.append(
                RemoveShard(
                    f"drain shard {component.name} and remove it",
                    component=component.name,
                    irreversible=True,
                    disturbs_clients=True,
                    disturbs_backups=True,
                )
            )
        if component.absent and component.name in record.ports:
            steps += record.note(f"record that {component.name} is no shard", removed=record.removed | {component.name})
    return steps


def require_running(objects: Objects, cluster: Cluster, steps: list[Step]) -> None:
    """No deploy starts or mends a shard that is to leave, and a drain that has begun cannot be taken back."""
    for component in (cluster.component(step.component) for step in steps if isinstance(step, RemoveShard)):
        live = component_pods(objects, cluster, component).values()
        failing = bool(live) and all(is_failing(pod) and not server_runs(pod) for pod in live)
        if (failing or _is_stopped(objects, component)) and not component.spans:
            raise InputError(
                f"{component.groups[0].path}.state",
                f"shard {component.name} is {'failing' if failing else 'stopped'}, and must run to be drained. "
                + MEND_FIRST,
            )


def unready_members(objects: Objects, cluster: Cluster, component: Component) -> list[str]:
    """Also those that their StatefulSet cannot create."""
    statefulsets = component_statefulsets(objects, cluster, component).items()
    wanted = [f"{name}-{ordinal}" for name, live in statefulsets for ordinal in range(live["spec"]["replicas"])]
    return [name for name in wanted if not is_ready(objects.get("Pod", name))]


def needs_mending(objects: Objects, cluster: Cluster, component: Component) -> bool:
    return _is_stopped(objects, component) or bool(unready_members(objects, cluster, component))


def excusing(sharding: Sharding, mended: Collection[str]) -> tuple[Sharding, list[str]]:
    """With warnings. A shard that has stopped or broken halfway through its drain may be brought back."""
    names = [name for name in mended if sharding.draining.get(name)]
    warnings = [f"Shard {name} goes on draining. Once it is back, set state: absent again." for name in names]
    return replace(sharding, draining=sharding.draining | dict.fromkeys(names, False)), warnings


def _is_stopped(objects: Objects, component: Component) -> bool:
    """A stop begins with the members that can be the primary."""
    return not dig(objects.get("StatefulSet", component.groups[0].statefulset), "spec", "replicas")


def _follow_removals(cluster: Cluster, record: Record, sharding: Sharding) -> list[Step]:
    """The first site drains a shard. Until it has, our members of it must stay."""
    leaving = {one.name for one in cluster.components if one.absent and one.name in record.ports}
    for name in sorted(name for name in leaving if cluster.component(name).set_name in sharding.draining):
        raise Refusal(f"Shard {name} has not been drained yet. Deploy the first site alone, and then this one.")
    return record.note(f"record that {', '.join(sorted(leaving))} is no shard", removed=record.removed | leaving)


def removal_warnings(steps: list[Step], home: Reports) -> list[str]:
    if not any(report.compatibility.get("version", "").startswith("7.") for report in home.values()):
        return []
    return [
        f"Before MongoDB 8.0, writes to the unsharded collections of {step.component} fail while they move."
        for step in steps
        if isinstance(step, RemoveShard)
    ]


def second_shard_warnings(record: Record, sharding: Sharding, steps: list[Step]) -> list[str]:
    if not (record.converted and len(sharding.draining) == 1 and any(isinstance(step, AddShard) for step in steps)):
        return []
    first = next(iter(sharding.draining))
    return [f"With a second shard, a client that still connects to {first} itself is refused, or misses data."]


def plan_pause(record: Record, sharding: Sharding, pause: BalancerPause = PAUSE) -> list[Step]:
    """The note comes first, so that the run after a killed one knows the balancer was on."""
    if not sharding.balancing:
        return []
    note = [] if record.find(BalancerPause) else record.enter("note that the balancer was on", pause)
    return [*note, SetBalancer("stop the balancer for the rollout", on=False, disturbs_backups=True)]


def plan_resume(record: Record, pending: Collection[Step] = ()) -> list[Step]:
    """`pending` are the steps of a pause that is still to come."""
    if not (pause := record.find(BalancerPause) or (PAUSE if pending else None)):
        return []
    start = SetBalancer("start the balancer again", on=True, disturbs_backups=True)
    return [start, *record.end("note that the balancer is as it was found", pause)]
