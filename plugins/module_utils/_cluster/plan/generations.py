"""Which generation of the pod template each group gets, so that upgrading the collection restarts nothing."""

from __future__ import annotations

from contextlib import suppress

from ..._base.data import Json, annotation, dig
from ..._base.errors import InputError, Refusal
from ..._features.backups.plan.backups import backup_hook
from ..._features.hooks.plan import hook_digest
from ..._features.members.manifests.passwords import split_passwords
from ..._features.members.plan.passwords import next_version
from ..._features.statefulsets.manifests import Workload, build_workload
from ..._features.statefulsets.plan import plan_workloads
from ..._features.tls.plan.auth_mode import modes_ahead
from ..._model.cluster import Cluster
from ..._model.component import Component, Group
from ..._model.kubernetes import meta, pods
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import generation_of
from ..._model.spec import GENERATION
from ..._model.steps import Apply, Step
from ..manifests.group import leaving_claims, statefulset_entry

# The ID of the line that mongod logs as it refuses a kernel.
_KERNEL_REFUSED = "12257600"


def with_generations(objects: Objects, cluster: Cluster) -> Cluster:
    """A group keeps its generation for as long as nothing else would replace its pods."""

    def chosen(component: Component, group: Group) -> int:
        running = objects.numbered("Pod", group.statefulset, cluster.name).values()
        # Pods outlive their StatefulSet while it is recreated.
        live = _live_template(objects, cluster, group) or next(iter(running), None)
        present = generation_of(live) if live else GENERATION
        if present > GENERATION:
            raise Refusal(
                f"StatefulSet {group.statefulset} has a pod template of generation {present}, and this release of "
                f"the collection knows up to {GENERATION}. Upgrade the collection."
            )
        stopped = group.size and not running and _is_scaled_to_nothing(objects, group)
        if present == GENERATION or stopped or any(map(_refuses_kernel, running)):
            return GENERATION
        try:
            stamp = template_stamp(objects, cluster.with_generation(group, present), component, group)
        except InputError:  # For the plan to report, since other playbooks can do without the template.
            return present
        return present if stamp == annotation(live, meta.TEMPLATE) else GENERATION

    return cluster.having(
        generations={group.statefulset: chosen(one, group) for one in cluster.components for group in one.groups}
    )


def with_password_versions(objects: Objects, cluster: Cluster) -> Cluster:
    """Passwords that an earlier release put in a ConfigMap stay there until something else replaces the pods."""

    def chosen(component: Component, group: Group) -> int:
        live = _live_template(objects, cluster, group)
        before = cluster.having(password_versions={group.statefulset: 0}).with_generation(
            group, generation_of(live or {})
        )
        with suppress(InputError):
            stays = annotation(live, meta.TEMPLATE) == template_stamp(objects, before, component, group)
            if stays and not modes_ahead(cluster):
                return 0
        return next_version(objects, group, live)

    groups = [
        (one, group) for one in cluster.present for group in one.groups if split_passwords(group.configuration)[1]
    ]
    return cluster.having(password_versions={group.statefulset: chosen(one, group) for one, group in groups})


def plan_newest(objects: Objects, cluster: Cluster, statefulsets: list[str]) -> list[Step]:
    """Gives them the newest template, and once no pod uses their earlier files, deletes those."""
    workloads = [
        workload(objects, cluster.with_generation(group, GENERATION), component, group)
        for component in cluster.present
        for group in component.groups
        if group.statefulset in statefulsets
    ]
    return plan_workloads(objects, cluster.name, workloads) if workloads else []


def unchanged_statefulsets(objects: Objects, cluster: Cluster, components: list[Component]) -> list[str]:
    """Those that are as the inventory says, so that the newest template brings no other change with it."""

    def is_unchanged(component: Component, group: Group) -> bool:
        if not (live := _live_template(objects, cluster, group)):
            return False
        try:
            present = workload(objects, cluster.with_generation(group, generation_of(live)), component, group)
            return not any(isinstance(step, Apply) for step in plan_workloads(objects, cluster.name, [present]))
        except (InputError, Refusal):
            return False

    return [
        group.statefulset for component in components for group in component.groups if is_unchanged(component, group)
    ]


def template_stamp(objects: Objects, cluster: Cluster, component: Component, group: Group) -> str:
    template = dig(workload(objects, cluster, component, group).statefulset, "spec", "template")
    return annotation(template, meta.TEMPLATE)


def workload(objects: Objects, cluster: Cluster, component: Component, group: Group) -> Workload:
    entry = statefulset_entry(cluster, component, group, group.size, hook_digests(objects, cluster, [component]))
    return build_workload(
        cluster.name, leaving_claims(entry, objects.get("StatefulSet", group.statefulset)), group.path
    )


def _live_template(objects: Objects, cluster: Cluster, group: Group) -> Json | None:
    live = objects.owned_by_name("StatefulSet", cluster.name).get(group.statefulset)
    return live["spec"]["template"] if live else None


def _is_scaled_to_nothing(objects: Objects, group: Group) -> bool:
    """As in a pause, after which every pod is new anyway."""
    return bool(dig(objects.get("StatefulSet", group.statefulset), "spec", "replicas") == 0)


def _refuses_kernel(pod: Json) -> bool:
    """Only the newest generation can mend such a member."""
    ends = (
        dig(status, key, "terminated", "message") for status in pods.statuses(pod) for key in ("state", "lastState")
    )
    return not pods.is_ready(pod) and any(_KERNEL_REFUSED in message for message in ends if message)


def hook_digests(objects: Objects, cluster: Cluster, components: list[Component]) -> dict[str, str | None]:
    hooks = [*(group.hook for component in components for group in component.groups), *backup_hook(cluster)]
    return {hook.name: hook_digest(objects, hook) for hook in hooks if hook.reference}
