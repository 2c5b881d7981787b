"""The cluster_plan module: observes everything once, and writes nothing."""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import InputError
from ..._base.threads import side_by_side
from ..._engine.cluster_run import IN_WINDOW, WINDOW_CLOSED, ClusterRun
from ..._features.accounts.manifests import connection_string, outside_seeds
from ..._features.accounts.run.users import read_accounts
from ..._features.backups.run.drivers import driver_of
from ..._features.conversion.plan import first_shard
from ..._features.encryption.plan.refills import require_confirmed
from ..._features.members.spec.votes import vote_warnings
from ..._features.settings.plan import settings_unknown
from ..._features.settings.run import observe_settings
from ..._features.sites.run.holdings import read_holdings
from ..._features.storage.run import observe_stocks
from ..._features.tls.plan.certificates import certificate_unknown
from ..._model.cluster import Cluster
from ..._model.component import WORKLOAD_PARTS, Part
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.secrets import secret_value
from ..._model.plan import Plan, approval_of, disturbs, headline, plan_id, require_plan, summary
from ..._model.reports import BackupReport, Observed, all_of, current_primary
from ..._model.steps import Step, changes
from ..._model.windows import next_opening, spelt
from ..._mongodb import inspect
from ..manifests.group import images
from ..plan.deploy import plan_cluster, role_stages, todo


def cluster_plan(run: ClusterRun) -> None:
    task, cluster, plan = run.task, _limited(run.cluster, run.task.options["parts"]), Plan()
    identifier, is_keyed, accepted = "", False, cluster.limits.plan_id

    def make(objects: Objects) -> list[Step]:
        nonlocal plan, identifier, is_keyed
        observed = observe(run, objects)
        if not run.servers.as_monitor:  # That user cannot ask arbiters and routers.
            silent = certificate_unknown(objects, cluster, all_of(observed.reports))
            run.ask_again(objects, silent + settings_unknown(objects, cluster, cluster.present, observed.settings))
        plan = plan_cluster(cluster, observed)
        key = secret_value(objects.get_if_allowed("Secret", cluster.keyfile_secret), cluster.layout.keyfile_key)
        identifier = plan_id(plan.steps, f"{cluster.namespace}/{cluster.name}", key)
        is_keyed = bool(key)
        if not task.check_mode:
            require_confirmed(cluster, plan.steps)
        if accepted and run.bounds.approved is None:  # Otherwise it is the rest of an approved plan.
            require_plan(accepted, identifier, plan.steps)
        # No part of the ID, since taking the lock creates it before the plan is made again.
        plan.stages = {"namespace": [] if cluster.paused else run.namespace_steps(), **plan.stages}
        return plan.steps

    steps = run.forecast(make, lock=False)
    held, windows = task.options["lock"], cluster.limits.windows
    stages = [] if task.check_mode else role_stages(plan)
    if run.lock is None:
        task.warnings += vote_warnings(cluster) + plan.warnings
        for note in plan.notes:
            run.say(note)
        if changes(steps) or not plan.deferred:
            run.say(headline(steps, identifier))
    opening = next_opening(windows, run.now()) if plan.deferred else None
    for text in plan.deferred if held or not stages else ():  # A plan with work is made again under the lock.
        run.say(f"defer until {opening and spelt(opening)}: {text}")
    if held:
        held = {key: value for key, value in held.items() if key != IN_WINDOW}
        # For the history. Without a key, an ID would let its readers test guesses at a password.
        held = ({"plan": identifier} if is_keyed else {}) | held
        held |= {"approved": approval_of(steps)} if accepted and "approved" not in held else {}
        if windows and stages and not plan.deferred and any(map(disturbs, steps)):
            held, stages = held | {IN_WINDOW: True}, [*stages, {"tasks": "window_end", "part": None}]
        task.result["ansible_facts"] = {WINDOW_CLOSED: False}
    task.result |= {
        "name": cluster.name,
        "namespace": cluster.namespace,
        "steps": [step.text for step in changes(steps)],
        "summary": summary(steps),
        "plan_id": identifier,
        "images": images(cluster),
        "timeout": cluster.limits.timeout,
        "todo": [] if task.check_mode else todo(plan),
        "stages": stages,
        "lock": held,
        "deferred": plan.deferred,
        "deferred_until": opening and opening.isoformat(),
        "inputs": plan.inputs,
        "connect": [] if task.check_mode or cluster.paused else _how_to_connect(_as_it_will_be(cluster, plan)),
    }


def _as_it_will_be(cluster: Cluster, plan: Plan) -> Cluster:
    return cluster.having(converting=False) if plan.stages.get("conversion") else cluster


def _limited(cluster: Cluster, parts: list[str] | None) -> Cluster:
    if not parts:
        return cluster
    if parts[0] in WORKLOAD_PARTS and not cluster.components_of(Part(parts[0])):
        raise InputError(f"mongodb_{parts[0]}", f"cluster {cluster.name} is not sharded, so it has none.")
    return replace(cluster, limits=replace(cluster.limits, only=cluster.limits.only & set(map(Part, parts))))


def observe(run: ClusterRun, objects: Objects) -> Observed:
    cluster = run.cluster
    reports = run.servers.reports(objects, cluster.components, thorough=True)
    led = [one for one in cluster.replsets if run.servers.reaches(current_primary(reports[one.name]))]
    primaries = {
        component.name: run.servers.member(component, str(current_primary(reports[component.name])))
        for component in led
    }
    asked = [] if run.servers.as_monitor else led
    accounts = side_by_side(
        lambda component: (component.name, read_accounts(cluster, component, primaries[component.name])), asked
    )
    if cluster.existing.converting and (shard := first_shard(cluster)) in asked:  # Its accounts are about to be copied.
        accounts.append((cluster.home.name, read_accounts(cluster, cluster.home, primaries[shard.name])))
    home = primaries.get(cluster.home.name)
    driver = cluster.backup and driver_of(run, cluster.backup)
    return Observed(
        objects=objects,
        now=run.now(),
        reports=reports,
        accounts=dict(accounts),
        sharding=inspect.sharding(home) if home and cluster.sharded else None,
        backups=driver.observe(lambda: home) if home and asked and driver else BackupReport(),
        holdings=None if run.servers.as_monitor or cluster.paused else read_holdings(objects, cluster),
        settings=observe_settings(run, objects, cluster.present, reports),
        stocks=observe_stocks(run, objects, reports),
    )


def _how_to_connect(cluster: Cluster) -> list[str]:
    if cluster.site and cluster.site.absent:
        return []
    if cluster.join:
        return [f"Inside Kubernetes, connect to {connection_string(cluster)} with the logins that you have."]
    secret = cluster.connection_secret("admin")
    held = "the address with its password, and ca.crt" if cluster.tls.enabled else "the address with its password"
    return [
        f"Inside Kubernetes, connect to {connection_string(cluster)}",
        *([f"From outside, connect to {connection_string(cluster, outside=True)}"] if outside_seeds(cluster) else []),
        f"Secret {secret} holds {held}. To read it:",
        f"kubectl -n {cluster.namespace} get secret {secret} "
        f"-o jsonpath='{{.data.connectionStringStandard}}' | base64 -d",
    ]
