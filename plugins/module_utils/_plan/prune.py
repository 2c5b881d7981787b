"""Plans the removal of what a cluster no longer uses. Claims and Secrets always stay."""

from __future__ import annotations

from collections.abc import Collection

from .._data import label, name_of
from .._manifests import meta
from .._manifests.backup_jobs import job_scripts
from .._manifests.group import config_maps
from .._manifests.hook import config_map_name
from .._spec.model import Cluster, Unit
from .exposure import plan_concealment
from .hooks import generated_hooks, remove_unused
from .objects import Objects, remove
from .pods import unit_statefulsets
from .record import read_record
from .steps import Step
from .workloads import plan_removal


def plan_prune(
    objects: Objects, cluster: Cluster, foreseen: Collection[Unit] = (), cronjobs: Collection[str] = ()
) -> list[Step]:
    """`foreseen` units, and the `cronjobs` of these titles, will have been brought to their goal by earlier steps."""
    record = read_record(objects, cluster)
    steps: list[Step] = []
    doomed: list[str] = []
    for unit in cluster.units:
        live = unit_statefulsets(objects, cluster, unit)
        if not unit.absent:
            wanted = [group.statefulset for group in unit.groups]
            emptied = [name for name in live if unit in foreseen or live[name]["spec"]["replicas"] == 0]
            doomed += [name for name in emptied if name not in wanted]
        elif unit in foreseen or record.is_removed(unit.name):
            doomed += live
            budget = objects.get("PodDisruptionBudget", unit.service) if live else None
            if budget and meta.is_owned(budget, cluster.name):
                steps += remove(budget, "its shard is removed")
    groups = [(unit, group) for unit in cluster.present for group in unit.groups]
    wanted = [config_map_name(group.hook) or "" for _unit, group in groups]
    wanted += [entry["name"] for unit, group in groups for entry in config_maps(cluster, unit, group)]
    if cluster.backup:
        wanted += [config_map_name(cluster.backup.hook) or "", name_of(job_scripts(cluster, cluster.backup))]
    files = [live for live in objects.owned("ConfigMap", cluster.name) if label(live, meta.FILES_OF)]
    # By the label that only a cluster's own have: a user may give the general modules the same owner.
    generated = [live for live in generated_hooks(objects, cluster.name) + files if label(live, meta.PART_OF)]
    spare = [live for live in generated if name_of(live) not in wanted]
    settled = [*doomed, *cronjobs, *(name for unit in foreseen for name in unit.statefulsets)]
    steps += plan_concealment(objects, cluster, foreseen)
    return steps + plan_removal(objects, cluster.name, doomed, kept=()) + remove_unused(objects, spare, settled)
