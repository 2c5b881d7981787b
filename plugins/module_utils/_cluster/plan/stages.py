"""Plans each stage of a deploy, on the cluster as the earlier stages will have left it."""

from __future__ import annotations

from dataclasses import replace

from ..._base.data import dig
from ..._features.accounts.plan.connections import subject_warnings
from ..._features.accounts.plan.credentials import plan_credentials
from ..._features.accounts.plan.rotation import forecast_exporters, forecast_keyfile, plan_settling, require_started
from ..._features.accounts.plan.users import plan_accounts
from ..._features.backups.plan.backups import backup_hook, plan_backup_storage, plan_schedules, require_agents
from ..._features.backups.plan.volume import plan_backup_volume
from ..._features.conversion.plan import check_beginning, conversion_warnings, first_shard, plan_conversion
from ..._features.encryption.plan.key import plan_key
from ..._features.encryption.plan.refills import spare_claims
from ..._features.exposure.plan import plan_exposure, require_ways_kept
from ..._features.hooks.manifests import hook_entry
from ..._features.hooks.plan import plan_hooks
from ..._features.members.plan.passwords import password_warnings, plan_configured_passwords
from ..._features.monitoring.plan.prometheus import plan_monitoring, require_exporters
from ..._features.network_policy.plan import plan_network_policy, policy_warnings
from ..._features.revisions.plan import foresee_refresh, plan_revisions
from ..._features.revisions.spec import addon_entry
from ..._features.sharding.plan import (
    excusing,
    needs_mending,
    plan_pause,
    plan_resume,
    plan_shards,
    removal_warnings,
    require_running,
    second_shard_warnings,
)
from ..._features.sites.plan import sharing
from ..._features.sites.plan.guards import plan_witnesses, require_spared, spanning_warnings
from ..._features.sites.plan.joining import plan_joined, plan_scout
from ..._features.tls.plan.certificates import Reload
from ..._features.tls.plan.checks import unloaded
from ..._features.tls.plan.issuing import duration_warnings
from ..._features.versions.plan.compatibility import check_image, check_order, plan_compatibility, require_all_upgraded
from ..._features.versions.plan.edition import check_edition
from ..._model.cluster import Cluster
from ..._model.component import Part
from ..._model.kubernetes.objects import foresee, require_owned, title
from ..._model.plan import disturbs
from ..._model.record import Record, plan_record, read_record
from ..._model.reports import Accounts, Observed, Sharding, all_of, newest_config
from ..._model.steps import Apply, Delete, Restart, Step, Wait
from ..._model.unfinished import BalancerPause, Conversion
from ..spec.addons import addon_labels, addons_of
from .draft import Draft
from .prune import plan_prune
from .rollouts import forecast_auth_modes, forecast_encryption
from .teardown import check_start, plan_stop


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
    if cluster.existing.converting and not draft.record.find(Conversion):
        check_beginning(objects, cluster, observed.reports)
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
    cluster = draft.cluster
    due = restarts and cluster.sharded and draft.record.set_id(cluster.home) and not cluster.existing.converting
    return (
        plan_pause(draft.record, _sharding(cluster, draft.observed, draft.record)) if due and not cluster.join else []
    )


def resume(draft: Draft) -> list[Step]:
    return plan_resume(draft.record, draft.steps_of("pause")) if draft.cluster.sharded else []


def conversion(draft: Draft) -> list[Step]:
    cluster = draft.cluster
    if not cluster.existing.converting or draft.shards_wait:
        return []
    draft.plan.warnings += conversion_warnings(cluster)
    steps = plan_conversion(cluster, draft.record, _sharding(cluster, draft.observed, draft.record))
    draft.cluster = cluster.having(converting=False)
    if draft.reads_secrets:
        steps += _connections(draft, draft.cluster)
    return steps


def users(draft: Draft) -> list[Step]:
    if not draft.reads_secrets or draft.shards_wait:
        return []
    objects, cluster, observed = draft.objects, draft.cluster, draft.observed
    draft.plan.warnings += subject_warnings(cluster)
    # A primary is asked even where the record has been lost.
    present = {
        one.name: observed.accounts.get(one.name, None if draft.record.set_id(one) else Accounts())
        for one in cluster.replsets
        if one.part in draft.only or draft.record.set_id(one)
    }
    written = foresee(objects, draft.steps_of("credentials") + draft.steps_of("conversion"))
    steps = plan_accounts(written, cluster, present, observed.now)
    return steps + forecast_exporters(foresee(objects, steps), cluster, observed.reports, observed.now)


def shards(draft: Draft) -> list[Step]:
    cluster, observed = draft.cluster, draft.observed
    found = _sharding(cluster, observed, draft.record)
    if draft.record.find(BalancerPause):  # An earlier stage ends it.
        found = replace(found, balancing=True)
    if draft.steps_of("conversion"):
        found = replace(found, draining={first_shard(cluster).set_name: False})
    changing = [one for one in cluster.shards if one.part in draft.changing]
    mended = [one.set_name for one in changing if needs_mending(draft.objects, cluster, one)]
    draft.plan.inputs["shards"] = {"mended": mended}
    found, warnings = excusing(found, mended)
    draft.plan.warnings += warnings
    steps = plan_shards(cluster, draft.record, found) if cluster.sharded and not draft.shards_wait else []
    if observed.sharding:  # Otherwise the drain is only supposed, and the module finds out.
        require_running(draft.objects, cluster, steps)
    if draft.gentle and (draft.shards_wait or any(map(disturbs, steps))):
        draft.waiting |= {component.name for component in cluster.components if component.absent}
    draft.plan.warnings += second_shard_warnings(draft.record, found, steps)
    draft.plan.warnings += removal_warnings(steps, observed.reports[cluster.home.name])
    return steps


def rotation(draft: Draft) -> list[Step]:
    if not draft.reads_secrets:
        return []
    objects, cluster, observed = draft.objects, draft.cluster, draft.observed
    steps = plan_settling(objects, cluster, rolled={component.part for component in cluster.present} <= draft.rolled)
    if steps:  # The connection strings say what every server has reached.
        steps += _connections(draft, cluster.having(former_tls_modes=(), former_tls_secret=""))
    if any(isinstance(step, Reload) for step in draft.steps_of("credentials")):
        steps.append(Wait("wait for every server to serve its certificate", ()))
    if rotating := forecast_keyfile(objects, cluster, observed.reports, observed.now, begin=False):
        require_started(objects, cluster, (one for one in cluster.present if one.part not in draft.only))
    return steps + rotating


def _connections(draft: Draft, cluster: Cluster) -> list[Step]:
    """The connection Secrets that change once the cluster has become this."""
    objects, observed = foresee(draft.objects, draft.plan.steps), draft.observed
    steps = plan_credentials(objects, cluster, observed.now, all_of(observed.reports))
    return [step for step in steps if isinstance(step, Apply) and dig(step.wanted, "data", "username")]


def version(draft: Draft) -> list[Step]:
    cluster, established = draft.cluster, bool(draft.record.set_id(draft.cluster.home))
    home = draft.observed.reports[cluster.home.name]
    steps = plan_compatibility(cluster, home, established) if Part.VERSION in draft.only else []
    check_order(draft.objects, cluster, draft.rolled, raising=bool(steps))
    if steps:
        require_all_upgraded(cluster, draft.observed.reports)
    return steps


def backup_schedules(draft: Draft) -> list[Step]:
    objects, cluster = draft.objects, draft.cluster
    if cluster.existing.converting:
        return []
    if cluster.backup and not {component.part for component in cluster.replsets} <= draft.rolled:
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
    require_exporters(draft.objects, draft.cluster, rolled=draft.rolled)
    return plan_monitoring(draft.objects, draft.cluster)


def prune(draft: Draft) -> list[Step]:
    foreseen = [one for one in draft.cluster.components if (Part.SHARDS if one.absent else one.part) in draft.only]
    foreseen = [one for one in foreseen if one.name not in draft.waiting]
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


def _sharding(cluster: Cluster, observed: Observed, record: Record) -> Sharding:
    """Where the config servers cannot be asked, the plan supposes the most that could be left to do."""
    leaving = [component.name for component in cluster.components if component.absent and record.set_id(component)]
    return observed.sharding or Sharding({name: False for name in leaving if name not in record.removed})
