"""Plans the removal of what a cluster no longer uses. Claims always stay, as do the Secrets that open them."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.data import label, name_of
from ..._features.backups.manifests.jobs import job_scripts
from ..._features.exposure.plan import plan_unexposed
from ..._features.hooks.manifests import config_map_name
from ..._features.hooks.plan import generated_hooks
from ..._features.members.plan.passwords import plan_spare_passwords
from ..._features.statefulsets.plan import plan_removal
from ..._model.cluster import Cluster
from ..._model.component import Component
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, remove
from ..._model.kubernetes.pods import component_statefulsets
from ..._model.kubernetes.usage import remove_unused
from ..._model.record import read_record
from ..._model.steps import Step
from ..manifests.group import config_maps


def plan_prune(
    objects: Objects, cluster: Cluster, foreseen: Collection[Component] = (), cronjobs: Collection[str] = ()
) -> list[Step]:
    """`foreseen` units, and the `cronjobs` of these titles, will have been brought to their goal by earlier steps."""
    record = read_record(objects, cluster)
    steps: list[Step] = []
    doomed: list[str] = []
    for component in cluster.components:
        live = component_statefulsets(objects, cluster, component)
        if not component.absent:
            wanted = [group.statefulset for group in component.groups]
            emptied = [name for name in live if component in foreseen or live[name]["spec"]["replicas"] == 0]
            doomed += [name for name in emptied if name not in wanted]
        elif component in foreseen or component.name in record.removed:
            doomed += live
            budget = objects.get("PodDisruptionBudget", component.service) if live else None
            if budget and meta.is_owned(budget, cluster.name):
                steps += remove(budget, "its shard is removed")
    groups = [(component, group) for component in cluster.present for group in component.groups]
    wanted = [config_map_name(group.hook) or "" for _component, group in groups]
    wanted += [entry["name"] for component, group in groups for entry in config_maps(cluster, component, group)]
    if cluster.backup:
        wanted += [config_map_name(cluster.backup.hook) or "", name_of(job_scripts(cluster, cluster.backup))]
    files = [live for live in objects.owned("ConfigMap", cluster.name) if label(live, meta.FILES_OF)]
    # By the label that only a cluster's own have: a user may give the general modules the same owner.
    generated = [live for live in generated_hooks(objects, cluster.name) + files if label(live, meta.PART_OF)]
    spare = [live for live in generated if name_of(live) not in wanted]
    settled = [*doomed, *cronjobs, *(name for component in foreseen for name in component.statefulsets)]
    steps += plan_unexposed(objects, cluster, foreseen) + plan_spare_passwords(objects, cluster, settled)
    return steps + plan_removal(objects, cluster.name, doomed, kept=()) + remove_unused(objects, spare, settled)
