"""Plans each stage of a deploy, on the cluster as the earlier stages will have left it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from ..._base.data import dig
from ..._features.accounts.plan.connections import subject_warnings
from ..._features.accounts.plan.credentials import plan_credentials
from ..._features.accounts.plan.rotation import forecast_exporters, forecast_keyfile, plan_settling
from ..._features.accounts.plan.users import plan_accounts
from ..._features.backups.plan.backups import backup_hook, plan_backup_storage, plan_schedules, require_agents
from ..._features.backups.plan.restore import plan_restore_end
from ..._features.backups.plan.volume import plan_backup_volume
from ..._features.encryption.plan.key import plan_key
from ..._features.encryption.plan.refills import spare_claims
from ..._features.exposure.plan import plan_exposure, require_ways_kept
from ..._features.hooks.manifests import hook_entry
from ..._features.hooks.plan import plan_hooks
from ..._features.members.plan import storage
from ..._features.members.plan.compatibility import check_image, check_order, plan_compatibility, require_all_upgraded
from ..._features.members.plan.edition import check_edition
from ..._features.members.plan.external import retirement_warnings
from ..._features.members.plan.passwords import password_warnings, plan_configured_passwords
from ..._features.members.plan.requests import retries
from ..._features.members.plan.survey import Request, plan_members, survey
from ..._features.monitoring.plan.prometheus import plan_monitoring, require_exporters
from ..._features.network_policy.plan import plan_network_policy, policy_warnings
from ..._features.revisions.plan import foresee_refresh, plan_revisions
from ..._features.revisions.spec import addon_entry
from ..._features.sharding.plan import plan_pause, plan_resume, plan_shards, removal_warnings
from ..._features.sites.plan import sharing
from ..._features.sites.plan.guards import plan_witnesses, require_spared, spanning_warnings
from ..._features.sites.plan.joining import plan_joined, plan_scout
from ..._features.statefulsets.manifests import build_workload
from ..._features.statefulsets.plan import plan_workloads
from ..._features.tls.plan.certificates import Reload
from ..._features.tls.plan.checks import unloaded
from ..._features.tls.plan.issuing import duration_warnings
from ..._features.volumes.plan.growth import after
from ..._model.cluster import Cluster
from ..._model.component import WORKLOAD_PARTS, Component, Group, Part
from ..._model.kubernetes.objects import Objects, foresee, require_owned, title
from ..._model.kubernetes.pods import component_pods
from ..._model.member import Place
from ..._model.plan import Plan
from ..._model.record import Record, plan_record, read_record
from ..._model.reports import Accounts, Observed, Sharding, all_of, newest_config
from ..._model.steps import Apply, Delete, Restart, Step, Wait
from ..._model.unfinished import BalancerPause
from ..manifests.group import group_labels, leaving_claims, statefulset_entry
from ..spec.addons import addon_labels, addons_of
from .generations import hook_digests
from .prune import plan_prune
from .rollouts import forecast_auth_modes, forecast_encryption
from .teardown import check_start, plan_stop


class Draft:
    """A plan in the making."""

    def __init__(self, cluster: Cluster, observed: Observed) -> None:
        self.restore_end = plan_restore_end(observed.objects, read_record(observed.objects, cluster))
        self.objects = foresee(observed.objects, self.restore_end)
        self.cluster, self.observed, self.only, self.plan = cluster, observed, cluster.limits.only, Plan()
        self.record = read_record(self.objects, cluster)
        self.changing = [part for part in WORKLOAD_PARTS if part in self.only]
        self.reads_secrets = not observed.cannot_read_secrets

    def steps_of(self, stage: str) -> list[Step]:
        return self.plan.stages.get(stage, [])

    @cached_property
    def grown(self) -> Objects:
        return after(self.objects, self.steps_of("storage"))


def stop(draft: Draft) -> list[Step]:
    require_spared(draft.cluster, draft.observed.reports)
    return plan_stop(draft.objects, draft.cluster)


def absence(draft: Draft) -> list[Step]:
    return plan_schedules(draft.objects, draft.cluster, draft.record, None)


def join(draft: Draft) -> list[Step]:
    objects, cluster, held, steps = draft.objects, draft.cluster, draft.observed.holdings, list[Step]()
    draft.plan.warnings += spanning_warnings(cluster)
    if cluster.join and draft.reads_secrets:
        steps = plan_scout(objects, cluster, cluster.join) + plan_joined(objects, cluster, cluster.join, {})
    elif held:
        draft.plan.warnings += sharing.require_read(objects, cluster, held)
        cluster = draft.cluster = sharing.with_prefix(objects, cluster, held)
        lacking = sharing.essentials_lacking(objects, cluster, held) or sharing.passwords_lacking(
            objects, cluster, held
        )
        steps = [sharing.AwaitSite(f"wait, because {lacking}", ())] if lacking and not held.problem else []
        steps += sharing.plan_sharing(objects, cluster, held, draft.observed.now)
    steps += sharing.plan_succession(foresee(objects, steps), cluster)
    if steps:
        draft.objects = foresee(objects, steps)
        draft.record = read_record(draft.objects, cluster)
    return steps


def credentials(draft: Draft) -> list[Step]:
    objects, cluster, observed, everyone = draft.objects, draft.cluster, draft.observed, all_of(draft.observed.reports)
    for group in () if draft.record.format else (group for one in cluster.present for group in one.groups):
        if live := objects.get("StatefulSet", group.statefulset):
            require_owned(live, cluster.name)
    check_image(cluster, observed.reports[cluster.home.name], everyone)
    check_start(objects, cluster)
    check_edition(objects, cluster, everyone)
    steps = plan_record(objects, cluster)
    if draft.reads_secrets:
        steps += plan_credentials(objects, cluster, observed.now, everyone)
        draft.plan.warnings += unloaded(foresee(objects, steps), cluster, everyone)
        draft.plan.warnings += duration_warnings(objects, cluster, observed.now)
    recorded = foresee(objects, steps)
    draft.plan.warnings += password_warnings(cluster)
    steps += plan_witnesses(cluster, read_record(recorded, cluster), observed.reports)
    steps += plan_key(recorded, cluster, everyone, draft.reads_secrets)
    return steps + (plan_configured_passwords(recorded, cluster) if draft.reads_secrets else [])


def growth(draft: Draft) -> list[Step]:
    found = storage.plan_growth(draft.objects, draft.cluster, draft.observed.reports, draft.observed.now)
    draft.plan.inputs["storage"] = found.inputs
    draft.plan.warnings += found.warnings
    return found.steps


def agent_hook(draft: Draft) -> list[Step]:
    draft.plan.inputs["backup"] = {"hooks": list(map(hook_entry, backup_hook(draft.cluster)))}
    return plan_hooks(draft.objects, draft.cluster.name, backup_hook(draft.cluster))


def backup_storage(draft: Draft) -> list[Step]:
    if not (draft.reads_secrets and (draft.changing or Part.BACKUP in draft.only)):
        return draft.restore_end
    rest = plan_backup_storage(draft.objects, draft.cluster, draft.record)
    return draft.restore_end + plan_backup_volume(draft.objects, draft.cluster) + rest


def network_policy(draft: Draft) -> list[Step]:
    draft.plan.warnings += policy_warnings(draft.cluster)
    return plan_network_policy(draft.objects, draft.cluster)


def exposure(draft: Draft) -> list[Step]:
    draft.plan.inputs["expose"] = {"parts": list(map(str, draft.changing))}
    for component in draft.cluster.components_of(*draft.changing):
        require_ways_kept(draft.objects, component, newest_config(draft.observed.reports[component.name]))
    return plan_exposure(draft.objects, draft.cluster, draft.cluster.components_of(*draft.changing))


def pause(draft: Draft) -> list[Step]:
    restarts = any(isinstance(step, Restart) for part in draft.changing for step in draft.steps_of(f"{part}_members"))
    due = restarts and draft.cluster.sharded and draft.record.set_id(draft.cluster.home) and not draft.cluster.join
    return plan_pause(draft.record, _sharding(draft.cluster, draft.observed, draft.record)) if due else []


def resume(draft: Draft) -> list[Step]:
    return plan_resume(draft.record, draft.steps_of("pause")) if draft.cluster.sharded else []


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
            entries.append(entry)
            workloads.append(build_workload(cluster.name, entry, group.path))
    return plan_workloads(objects, cluster.name, workloads)


def members(part: Part, draft: Draft) -> list[Step]:
    objects, cluster, steps = draft.grown, draft.cluster, []
    pending = [step for step in draft.steps_of(f"{part}_statefulsets") if isinstance(step, Apply)]
    request = retries(objects, cluster) if draft.observed.retrying else Request()
    for component in cluster.components_of(part):
        view = survey(objects, cluster, component, draft.observed.reports[component.name], request, pending)
        steps += (own := plan_members(cluster, component, view, request))
        draft.plan.warnings += retirement_warnings(component, view, own)
    return steps


def users(draft: Draft) -> list[Step]:
    if not draft.reads_secrets:
        return []
    objects, cluster, observed = draft.objects, draft.cluster, draft.observed
    draft.plan.warnings += subject_warnings(cluster)
    # A primary is asked even where the record has been lost.
    present = {
        one.name: observed.accounts.get(one.name, None if draft.record.set_id(one) else Accounts())
        for one in cluster.replsets
        if one.part in draft.only or draft.record.set_id(one)
    }
    steps = plan_accounts(foresee(objects, draft.steps_of("credentials")), cluster, present, observed.now)
    return steps + forecast_exporters(foresee(objects, steps), cluster, observed.reports, observed.now)


def shards(draft: Draft) -> list[Step]:
    cluster, observed = draft.cluster, draft.observed
    found = _sharding(cluster, observed, draft.record)
    if draft.record.find(BalancerPause):  # An earlier stage ends it.
        found = replace(found, balancing=True)
    steps = plan_shards(cluster, draft.record, found) if cluster.sharded else []
    draft.plan.warnings += removal_warnings(steps, observed.reports[cluster.home.name])
    return steps


def rotation(draft: Draft) -> list[Step]:
    if not draft.reads_secrets:
        return []
    objects, cluster, observed = draft.objects, draft.cluster, draft.observed
    steps = plan_settling(objects, cluster, rolled={component.part for component in cluster.present} <= draft.only)
    if steps:  # The connection strings say what every server has reached.
        settled = cluster.having(former_tls_modes=(), former_tls_secret="")
        later = plan_credentials(foresee(objects, draft.plan.steps), settled, observed.now, all_of(observed.reports))
        steps += [step for step in later if isinstance(step, Apply) and dig(step.wanted, "data", "username")]
    if any(isinstance(step, Reload) for step in draft.steps_of("credentials")):
        steps.append(Wait("wait for every server to serve its certificate", ()))
    return steps + forecast_keyfile(objects, cluster, observed.reports, observed.now, begin=False)


def version(draft: Draft) -> list[Step]:
    cluster, established = draft.cluster, bool(draft.record.set_id(draft.cluster.home))
    home = draft.observed.reports[cluster.home.name]
    steps = plan_compatibility(cluster, home, established) if Part.VERSION in draft.only else []
    check_order(draft.objects, cluster, draft.only, raising=bool(steps))
    if steps:
        require_all_upgraded(cluster, draft.observed.reports)
    return steps


def backup_schedules(draft: Draft) -> list[Step]:
    objects, cluster = draft.objects, draft.cluster
    if cluster.backup and not {component.part for component in cluster.replsets} <= draft.only:
        require_agents(objects, cluster)
    if draft.record.restoring:
        draft.plan.warnings.append(
            f"The last restore of {cluster.name} was not seen to finish, so its data may be partial and its backups "
            "are suspended. Run the restore playbook again."
        )
    restarts = any(draft.steps_of(f"{part}_members") for part in (Part.CONFIG_SERVER, Part.REPLSETS))
    seen = draft.observed.backups if draft.reads_secrets else None
    return plan_schedules(objects, cluster, draft.record, seen, restarts)


def monitoring(draft: Draft) -> list[Step]:
    require_exporters(draft.objects, draft.cluster, rolled=draft.only)
    return plan_monitoring(draft.objects, draft.cluster)


def prune(draft: Draft) -> list[Step]:
    foreseen = [one for one in draft.cluster.components if (Part.SHARDS if one.absent else one.part) in draft.only]
    return plan_prune(draft.grown, draft.cluster, foreseen, _replaced_or_deleted(draft.steps_of("backup_schedules")))


def member_auth(draft: Draft) -> list[Step]:
    return _of_every_part(draft, "mongodb_tls.member_auth", forecast_auth_modes(draft.cluster))


def encryption(draft: Draft) -> list[Step]:
    objects = foresee(draft.objects, draft.steps_of("credentials"))
    cluster = draft.cluster.having(cluster_auth_mode="")  # As the stage before leaves it.
    if steps := forecast_encryption(objects, cluster, draft.observed.reports):
        draft.plan.warnings += spare_claims(objects, cluster)
    return _of_every_part(draft, "mongodb_encryption", steps)


def _of_every_part(draft: Draft, variable: str, steps: list[Step]) -> list[Step]:
    if steps and not {component.part for component in draft.cluster.present} <= draft.only:
        draft.plan.warnings.append(f"{variable} takes effect only in a deploy of every part.")
        return []
    return steps


def addons(draft: Draft) -> list[Step]:
    cluster, wanted, earlier = draft.cluster, addons_of(draft.cluster), draft.plan.steps
    objects = foresee(draft.objects, [step for step in earlier if isinstance(step, Apply) and step.live is None])
    draft.plan.inputs["addons"] = {"workloads": list(map(addon_entry, wanted)), "prune": addon_labels(cluster)}
    steps = plan_revisions(objects, cluster.name, wanted, addon_labels(cluster), not draft.reads_secrets)
    return steps + foresee_refresh(draft.objects, cluster.name, earlier)


def _replaced_or_deleted(steps: list[Step]) -> list[str]:
    return [title(step.live) for step in steps if isinstance(step, Apply | Delete) and step.live]


def _first_replicas(objects: Objects, cluster: Cluster, component: Component, group: Group) -> int:
    """For a StatefulSet that is to be created. Afterwards only the members module changes the count."""
    running = component_pods(objects, cluster, component)
    # Pods that outlived their StatefulSet are adopted by the new one, which deletes those beyond its count.
    orphans = [Place.of(pod).ordinal + 1 for pod in running if Place.of(pod).statefulset == group.statefulset]
    # A group that joins a running set gets its pods after any pending rollout.
    joins = read_record(objects, cluster).set_id(component) and running
    return max(orphans, default=0 if joins else group.size)


def _sharding(cluster: Cluster, observed: Observed, record: Record) -> Sharding:
    """Where the config servers cannot be asked, the plan supposes the most that could be left to do."""
    leaving = [component.name for component in cluster.components if component.absent and record.set_id(component)]
    return observed.sharding or Sharding({name: False for name in leaving if name not in record.removed})
