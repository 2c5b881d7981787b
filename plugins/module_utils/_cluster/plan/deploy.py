"""The whole plan for a cluster: each module's own plan, in the roles' order, but with the pruning last."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime

from ..._base.data import Json, digest
from ..._base.errors import InputError
from ..._features.accounts.plan.credentials import plan_credentials
from ..._features.accounts.plan.rotation import forecast_exporters, forecast_keyfile, plan_settling
from ..._features.accounts.plan.users import AccountCommand, plan_accounts
from ..._features.backups.plan.backups import (
    backup_hook,
    plan_backup_storage,
    plan_restore_end,
    plan_schedules,
    require_agents,
)
from ..._features.backups.plan.pbm import Pbm
from ..._features.backups.plan.volume import plan_backup_volume
from ..._features.exposure.plan import plan_exposure
from ..._features.hooks.manifests import hook_entry
from ..._features.hooks.plan import plan_hooks
from ..._features.members.plan import storage
from ..._features.members.plan.compatibility import check_image, check_order, plan_compatibility
from ..._features.members.plan.requests import retries
from ..._features.members.plan.steps import Restart
from ..._features.members.plan.survey import Request, plan_members, survey
from ..._features.monitoring.plan.prometheus import plan_monitoring, require_exporters
from ..._features.revisions.plan import foresee_refresh, plan_revisions
from ..._features.revisions.spec import addon_entry
from ..._features.sharding.plan import plan_pause, plan_resume, plan_shards, removal_warnings
from ..._features.statefulsets.manifests import build_workload
from ..._features.statefulsets.plan import plan_workloads
from ..._features.tls.plan.certificates import Reload, unloaded
from ..._features.tls.plan.issuing import duration_warnings
from ..._features.volumes.plan.growth import after
from ..._model.kubernetes.objects import Objects, foresee, title
from ..._model.kubernetes.pods import component_pods
from ..._model.member import ordinal_of, statefulset_of
from ..._model.record import Record, read_record
from ..._model.reports import Accounts, Reports, Sharding, all_of
from ..._model.spec import CLAIM_TEMPLATE, WORKLOAD_PARTS, Cluster, Component, Group, Part
from ..._model.steps import Apply, Delete, Step, Wait, changes, check_disruption
from ..manifests.group import group_labels, statefulset_entry
from ..spec.addons import addon_labels, addons_of
from .generations import hook_digests
from .identity import plan_record
from .prune import plan_prune
from .teardown import check_start, plan_stop


@dataclass(frozen=True)
class Observed:
    objects: Objects
    now: datetime
    reports: dict[str, Reports]  # By component.
    accounts: dict[str, Accounts]  # By component, where it has a primary to ask.
    sharding: Sharding | None  # None while there is no primary to ask.
    pbm: Pbm = field(default_factory=Pbm)
    cannot_read_secrets: bool = False  # The account reads no Secret, so whatever depends on one is left out.
    retrying: bool = True  # Whether a pod that keeps failing is given a fresh start.


@dataclass
class Plan:
    """`tasks` holds the steps of each task in the roles; `inputs`, the lists for the general modules."""

    tasks: dict[str, list[Step]] = field(default_factory=dict)
    inputs: dict[str, Json] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def todo(self) -> list[str]:
        """The tasks that have work, and the roles that they belong to."""
        busy = [task for task, steps in self.tasks.items() if steps]
        return busy + [part for part in WORKLOAD_PARTS if any(task.startswith(f"{part}_") for task in busy)]

    @property
    def steps(self) -> list[Step]:
        # An unused ConfigMap is claimed by its own module and by the pruning alike.
        steps = [step for task, found in self.tasks.items() if task != "prune" for step in found]
        texts = {step.text for step in steps}
        return steps + [step for step in self.tasks.get("prune", []) if step.text not in texts]

    def identifier(self, cluster: Cluster) -> str:
        """Covers what is done and all that is written, except Secrets and passwords."""
        written = [step.wanted for step in self.steps if isinstance(step, Apply) and step.wanted["kind"] != "Secret"]
        # A step names an account but not its rights, and approving `read` must not pass for `root`.
        written += [step.command | {"pwd": None} for step in self.steps if isinstance(step, AccountCommand)]
        return digest([cluster.namespace, cluster.name, sorted(step.text for step in changes(self.steps)), written])


def plan_cluster(cluster: Cluster, observed: Observed) -> Plan:
    plan, restore_end = Plan(), plan_restore_end(observed.objects, read_record(observed.objects, cluster))
    observed = replace(observed, objects=foresee(observed.objects, restore_end))
    record = read_record(observed.objects, cluster)
    record.require_no_recovery()
    if cluster.paused:
        warning = f"{cluster.name} is paused, so nothing else is planned."
        return Plan({"stop": plan_stop(observed.objects, cluster)}, {}, [warning])
    _plan_credentials(cluster, observed, plan)
    _plan_growth(cluster, observed, plan)
    _plan_backup_storage(cluster, observed, record, plan, restore_end)
    _plan_workloads(cluster, observed, record, plan)
    _plan_users(cluster, observed, record, plan)
    _plan_shards_and_version(cluster, observed, record, plan)
    _plan_backups(cluster, observed, record, plan)
    _plan_companions(cluster, observed, plan)
    _plan_prune(cluster, observed, plan)
    return plan


def _changing(cluster: Cluster) -> list[Part]:
    return [part for part in WORKLOAD_PARTS if part in cluster.limits.only]


def _plan_credentials(cluster: Cluster, observed: Observed, plan: Plan) -> None:
    if not _changing(cluster):
        return
    objects, everyone = observed.objects, all_of(observed.reports)
    check_image(cluster, observed.reports[cluster.home.name], everyone)
    check_start(objects, cluster)
    plan.tasks["credentials"] = plan_record(objects, cluster)
    if not observed.cannot_read_secrets:
        plan.tasks["credentials"] += plan_credentials(objects, cluster, observed.now, everyone)
        plan.warnings += unloaded(foresee(objects, plan.tasks["credentials"]), cluster, everyone)
        plan.warnings += duration_warnings(objects, cluster, observed.now)


def _plan_backup_storage(cluster: Cluster, observed: Observed, record: Record, plan: Plan, first: list[Step]) -> None:
    plan.tasks["backup_hook"], plan.tasks["backup_storage"] = [], first
    if _changing(cluster) or Part.BACKUP in cluster.limits.only:
        plan.tasks["backup_hook"] = plan_hooks(observed.objects, cluster.name, backup_hook(cluster))
        if not observed.cannot_read_secrets:
            rest = plan_backup_storage(observed.objects, cluster, record)
            plan.tasks["backup_storage"] += plan_backup_volume(observed.objects, cluster) + rest
        plan.inputs["backup"] = {"hooks": [hook_entry(hook) for hook in backup_hook(cluster)]}


def _plan_growth(cluster: Cluster, observed: Observed, plan: Plan) -> None:
    growth = storage.plan_growth(observed.objects, cluster, observed.reports, observed.now)
    plan.tasks["storage"], plan.inputs["storage"] = growth.steps, growth.inputs
    plan.warnings += growth.warnings


def _plan_workloads(cluster: Cluster, observed: Observed, record: Record, plan: Plan) -> None:
    grown = replace(observed, objects=after(observed.objects, plan.tasks["storage"]))
    plan.tasks["expose"] = plan_exposure(observed.objects, cluster, cluster.components_of(*_changing(cluster)))
    plan.inputs["expose"] = {"parts": list(map(str, _changing(cluster)))}
    plan.tasks["pause"] = []
    for part in _changing(cluster):
        _plan_part(cluster, grown, part, plan)
    if cluster.sharded:
        if record.set_id(cluster.home) and any(isinstance(step, Restart) for step in plan.steps):
            plan.tasks["pause"] = plan_pause(record, _sharding(cluster, observed, record))
        paused = record.data | ({"balancer": "paused"} if plan.tasks["pause"] else {})
        plan.tasks["resume"] = plan_resume(replace(record, data=paused))


def _plan_users(cluster: Cluster, observed: Observed, record: Record, plan: Plan) -> None:
    objects, only = observed.objects, cluster.limits.only
    if Part.USERS in only and not observed.cannot_read_secrets:
        present = {
            component.name: observed.accounts.get(component.name) if record.set_id(component) else Accounts()
            for component in cluster.replsets
            if component.part in only or record.set_id(component)
        }
        steps = plan_accounts(foresee(objects, plan.tasks.get("credentials", [])), cluster, present)
        plan.tasks["users"] = steps + forecast_exporters(
            foresee(objects, steps), cluster, observed.reports, observed.now
        )


def _plan_shards_and_version(cluster: Cluster, observed: Observed, record: Record, plan: Plan) -> None:
    """A rotation is finished between the two: after a leaving shard has gone, and before the irreversible step."""
    only, home = cluster.limits.only, observed.reports[cluster.home.name]
    if cluster.sharded and Part.SHARDS in only:
        plan.tasks["shards"] = plan_shards(cluster, record, _sharding(cluster, observed, record))
        plan.warnings += removal_warnings(plan.tasks["shards"], home)
    if _changing(cluster) and not observed.cannot_read_secrets:
        plan.tasks["rotation"] = _plan_rotation(cluster, observed, plan)
    if Part.VERSION in only:
        plan.tasks["version"] = plan_compatibility(cluster, home, bool(record.set_id(cluster.home)))
    check_order(observed.objects, cluster, only, raising=bool(plan.tasks.get("version")))


def _plan_companions(cluster: Cluster, observed: Observed, plan: Plan) -> None:
    if Part.MONITORING in cluster.limits.only:
        require_exporters(observed.objects, cluster, rolled=cluster.limits.only)
        plan.tasks["monitoring"] = plan_monitoring(observed.objects, cluster)
    if Part.ADDONS in cluster.limits.only:
        _plan_addons(cluster, observed, plan)


def _plan_prune(cluster: Cluster, observed: Observed, plan: Plan) -> None:
    objects, only = after(observed.objects, plan.tasks["storage"]), cluster.limits.only
    if _changing(cluster) or only & {Part.SHARDS, Part.BACKUP}:
        foreseen = [
            component
            for component in cluster.components
            if (Part.SHARDS if component.absent else component.part) in only
        ]
        plan.tasks["prune"] = plan_prune(
            objects, cluster, foreseen, _replaced_or_deleted(plan.tasks.get("backup_schedules", []))
        )


def check_limits(cluster: Cluster, plan: Plan) -> None:
    wanted, found = cluster.limits.plan_id, plan.identifier(cluster)
    if wanted and found not in wanted.replace(",", " ").split() and changes(plan.steps):
        steps = "; ".join(step.text for step in changes(plan.steps))
        raise InputError(
            "mongodb_plan_id",
            f"the plan is now {found}, not {wanted}: the inventory or the cluster has changed. It would: {steps}.",
        )
    check_disruption(plan.steps, cluster.limits.allow_disruption)


def _plan_rotation(cluster: Cluster, observed: Observed, plan: Plan) -> list[Step]:
    rolled = {component.part for component in cluster.present} <= cluster.limits.only
    steps = plan_settling(observed.objects, cluster, rolled)
    if any(isinstance(step, Reload) for step in plan.tasks["credentials"]):
        steps.append(Wait("wait for every server to serve its certificate", ()))
    return steps + forecast_keyfile(observed.objects, cluster, observed.reports, observed.now, begin=False)


def _plan_backups(cluster: Cluster, observed: Observed, record: Record, plan: Plan) -> None:
    if Part.BACKUP not in cluster.limits.only:
        return
    if cluster.backup and not {component.part for component in cluster.replsets} <= cluster.limits.only:
        require_agents(observed.objects, cluster)
    restarts = any(plan.tasks.get(f"{part}_members") for part in (Part.CONFIG_SERVER, Part.REPLSETS))
    plan.tasks["backup_schedules"] = plan_schedules(
        observed.objects, cluster, record, None if observed.cannot_read_secrets else observed.pbm, restarts
    )
    if record.restoring:
        plan.warnings.append(
            f"The last restore of {cluster.name} was not seen to finish, so its data may be partial and its backups "
            "are suspended. Run the restore playbook again."
        )


def _plan_addons(cluster: Cluster, observed: Observed, plan: Plan) -> None:
    addons, earlier = addons_of(cluster), plan.steps
    objects = foresee(observed.objects, [step for step in earlier if isinstance(step, Apply) and step.live is None])
    steps = plan_revisions(objects, cluster.name, addons, addon_labels(cluster), observed.cannot_read_secrets)
    plan.tasks["addons"] = steps + foresee_refresh(observed.objects, cluster.name, earlier)
    plan.inputs["addons"] = {"workloads": list(map(addon_entry, addons)), "prune": addon_labels(cluster)}


def _replaced_or_deleted(steps: list[Step]) -> list[str]:
    return [title(step.live) for step in steps if isinstance(step, Apply | Delete) and step.live]


def _plan_part(cluster: Cluster, observed: Observed, part: Part, plan: Plan) -> None:
    objects, components = observed.objects, cluster.components_of(part)
    hooks, entries, workloads = [], [], []
    digests = hook_digests(objects, cluster, components)
    for component in components:
        for group in component.groups:
            if group.storage:
                storage.check_class(objects, cluster.name, group, group.storage)
            hooks.append(replace(group.hook, labels=group_labels(cluster, component, group)))
            replicas = _first_replicas(objects, cluster, component, group)
            entries.append(statefulset_entry(cluster, component, group, replicas, digests))
            if group.storage and objects.get("StatefulSet", group.statefulset):
                # Left as it is: only pvc_expansion can change a claim template, and it does so in its own time.
                entries[-1]["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": CLAIM_TEMPLATE}}]
            workloads.append(build_workload(cluster.name, entries[-1], group.path))
    planned = {step.text for step in plan.steps}
    statefulsets = [step for step in plan_workloads(objects, cluster.name, workloads) if step.text not in planned]
    pending = [step for step in statefulsets if isinstance(step, Apply)]
    request = retries(objects, cluster) if observed.retrying else Request()
    plan.inputs[part] = {"hooks": list(map(hook_entry, hooks)), "statefulsets": entries}
    plan.tasks[f"{part}_hooks"] = plan_hooks(objects, cluster.name, hooks)
    plan.tasks[f"{part}_statefulsets"] = statefulsets
    plan.tasks[f"{part}_members"] = [
        step
        for component in components
        for step in plan_members(
            cluster,
            component,
            survey(objects, cluster, component, observed.reports[component.name], request, pending),
            request,
        )
    ]


def _first_replicas(objects: Objects, cluster: Cluster, component: Component, group: Group) -> int:
    """For a StatefulSet that is to be created. Afterwards only the members module changes the count."""
    running = component_pods(objects, cluster, component)
    # Pods that outlived their StatefulSet are adopted by the new one, which deletes those beyond its count.
    orphans = [ordinal_of(pod) + 1 for pod in running if statefulset_of(pod) == group.statefulset]
    # A group that joins a running set gets its pods after any pending rollout.
    joins = read_record(objects, cluster).set_id(component) and running
    return max(orphans, default=0 if joins else group.size)


def _sharding(cluster: Cluster, observed: Observed, record: Record) -> Sharding:
    """Where the config servers cannot be asked, the plan supposes the most that could be left to do."""
    leaving = [component.name for component in cluster.components if component.absent and record.set_id(component)]
    return observed.sharding or Sharding({name: False for name in leaving if not record.is_removed(name)})
