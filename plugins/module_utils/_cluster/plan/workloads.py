"""Plans the stages of a deploy that give servers their volumes, settings, templates and pods."""

from __future__ import annotations

from dataclasses import replace

from ..._base.data import name_of
from ..._features.hooks.manifests import hook_entry
from ..._features.hooks.plan import plan_hooks
from ..._features.members.plan.requests import retries
from ..._features.members.plan.survey import Request
from ..._features.members.plan.whole import plan_rollout
from ..._features.settings.plan import plan_returning, plan_settings, restart_note, with_overlays
from ..._features.statefulsets.manifests import Workload, build_workload
from ..._features.statefulsets.plan import plan_workloads
from ..._features.storage.plan import growth as storage
from ..._features.storage.plan.moves import due_claims, moves_of
from ..._features.volumes.plan.growth import Grow
from ..._model.cluster import Cluster
from ..._model.component import Component, Group, Part
from ..._model.kubernetes.objects import Objects, foresee
from ..._model.kubernetes.pods import component_pods
from ..._model.member import Place
from ..._model.plan import disturbs
from ..._model.record import read_record
from ..._model.steps import Apply, Step
from ..._model.windows import is_closed
from ..manifests.group import group_labels, leaving_claims, statefulset_entry
from .draft import Draft
from .generations import hook_digests
from .windows import changes_release, needs_mending


def growth(draft: Draft) -> list[Step]:
    found = storage.plan_growth(draft.objects, draft.cluster, draft.observed.reports, draft.observed.now)
    draft.plan.inputs["storage"] = found.inputs | {"waits": is_closed(draft.cluster.limits.windows, draft.observed.now)}
    draft.plan.warnings += found.warnings
    only_restarts = any(map(disturbs, found.steps)) and not any(isinstance(step, Grow) for step in found.steps)
    return [] if draft.gentle and only_restarts else found.steps


def settings(draft: Draft) -> list[Step]:
    objects, cluster, observed = draft.objects, draft.cluster, draft.observed
    draft.plan.inputs["settings"] = {"parts": list(map(str, draft.changing))}
    refilled = due_claims(moves_of(objects, cluster))
    found = plan_settings(objects, cluster, cluster.components_of(*draft.changing), observed.settings, refilled)
    draft.plan.warnings += found.warnings
    if steps := found.steps:
        draft.objects = foresee(objects, steps)
        draft.cluster = with_overlays(draft.objects, cluster)
    return steps


def hooks(part: Part, draft: Draft) -> list[Step]:
    cluster = draft.cluster
    wanted = [
        replace(group.hook, labels=group_labels(cluster, component, group))
        for component in cluster.components_of(part)
        for group in component.groups
    ]
    draft.plan.inputs[part] = {"hooks": list(map(hook_entry, wanted))}
    return plan_hooks(draft.objects, cluster.name, wanted)


def statefulsets(part: Part, draft: Draft) -> list[Step]:
    objects, cluster, components = draft.grown, draft.cluster, draft.cluster.components_of(part)
    digests, workloads = hook_digests(objects, cluster, components), []
    entries = draft.plan.inputs[part]["statefulsets"] = []
    for component in components:
        for group in component.groups:
            if group.storage:
                storage.check_class(objects, cluster, group, group.storage)
            entry = statefulset_entry(
                cluster, component, group, _first_replicas(objects, cluster, component, group), digests
            )
            if live := objects.get("StatefulSet", group.statefulset):
                entry = leaving_claims(entry, live)
            workload = build_workload(cluster.name, entry, group.path)
            if not (draft.gentle and _holds_back(draft, component, group, workload)):
                entries.append(entry)
                workloads.append(workload)
    steps = plan_workloads(objects, cluster.name, workloads)
    replaced = {name_of(step.wanted) for step in steps if isinstance(step, Apply) and step.new_pods}
    for component, group in ((one, group) for one in components for group in one.groups):
        draft.plan.notes += restart_note(objects, cluster, component, group) if group.statefulset in replaced else []
    return steps


def members(part: Part, draft: Draft) -> list[Step]:
    objects, cluster, observed = draft.grown, draft.cluster, draft.observed
    pending = [step for step in draft.steps_of(f"{part}_statefulsets") if isinstance(step, Apply)]
    request = retries(objects, cluster, observed.now) if observed.retrying else Request()
    components = [one for one in cluster.components_of(part) if one.name not in draft.unbuilt]
    found = plan_rollout(objects, cluster, components, observed, request, pending, draft.gentle)
    draft.plan.warnings += found.warnings
    draft.waiting |= found.waiting
    return found.steps


def returning(draft: Draft) -> list[Step]:
    components = [one for one in draft.cluster.components_of(*draft.changing) if one.name not in draft.waiting]
    return plan_returning(draft.objects, draft.cluster, components, draft.observed.settings)


def _holds_back(draft: Draft, component: Component, group: Group, workload: Workload) -> bool:
    objects, cluster, reports = draft.grown, draft.cluster, draft.observed.reports
    upgrades = changes_release(cluster, reports)
    if objects.get("StatefulSet", group.statefulset) is None:
        held = upgrades
        draft.unbuilt |= {component.name} if held else set()
    else:
        steps = plan_workloads(objects, cluster.name, [workload])
        held = any(isinstance(step, Apply) and step.new_pods for step in steps)
        held &= upgrades or not needs_mending(objects, cluster, component, group, reports[component.name])
    draft.waiting |= {component.name} if held else set()
    return held


def _first_replicas(objects: Objects, cluster: Cluster, component: Component, group: Group) -> int:
    """For a StatefulSet that is to be created. Afterwards only the members module changes the count."""
    running = component_pods(objects, cluster, component)
    # Pods that outlived their StatefulSet are adopted by the new one, which deletes those beyond its count.
    orphans = [Place.of(pod).ordinal + 1 for pod in running if Place.of(pod).statefulset == group.statefulset]
    # A group that joins a running set gets its pods after any pending rollout.
    joins = read_record(objects, cluster).set_id(component) and running
    return max(orphans, default=0 if joins else group.size)
