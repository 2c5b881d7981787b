"""The cluster_plan module: observes everything once, and writes nothing."""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import InputError
from ..._base.threads import side_by_side
from ..._engine.cluster_run import ClusterRun
from ..._features.accounts.manifests import connection_string, outside_seeds
from ..._features.accounts.run.users import read_accounts
from ..._features.backups.run.drivers import driver_of
from ..._features.encryption.plan.refills import require_confirmed
from ..._features.members.spec.votes import vote_warnings
from ..._features.sites.run.holdings import read_holdings
from ..._model.cluster import Cluster
from ..._model.component import Part
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.secrets import secret_value
from ..._model.plan import Plan, approval_of, plan_id, require_plan, summary
from ..._model.reports import BackupReport, Observed, current_primary
from ..._model.steps import Step, changes
from ..._mongodb import inspect
from ..manifests.group import images
from ..plan.deploy import plan_cluster, role_stages, todo


def cluster_plan(run: ClusterRun) -> None:
    task, cluster, plan = run.task, _limited(run.cluster, run.task.options["parts"]), Plan()
    identifier, accepted = "", cluster.limits.plan_id

    def make(objects: Objects) -> list[Step]:
        nonlocal plan, identifier
        plan = plan_cluster(cluster, observe(run, objects))
        key = secret_value(objects.get_if_allowed("Secret", cluster.keyfile_secret), cluster.layout.keyfile_key)
        identifier = plan_id(plan.steps, f"{cluster.namespace}/{cluster.name}", key)
        if not task.check_mode:
            require_confirmed(cluster, plan.steps)
        if accepted:
            require_plan(accepted, identifier, plan.steps)
        # No part of the ID, since taking the lock creates it before the plan is made again.
        plan.stages = {"namespace": [] if cluster.paused else run.namespace_steps(), **plan.stages}
        return plan.steps

    steps = run.forecast(make, lock=False)
    if run.lock is None:
        task.warnings += vote_warnings(cluster) + plan.warnings
        run.say(f"plan {identifier}: {summary(steps)}" if changes(steps) else summary(steps))
    held = task.options["lock"]
    task.result |= {
        "name": cluster.name,
        "namespace": cluster.namespace,
        "steps": [step.text for step in changes(steps)],
        "summary": summary(steps),
        "plan_id": identifier,
        "images": images(cluster),
        "timeout": cluster.limits.timeout,
        "todo": [] if task.check_mode else todo(plan),
        "stages": [] if task.check_mode else role_stages(plan),
        "lock": held and held | ({"approved": approval_of(steps)} if accepted else {}),
        "inputs": plan.inputs,
        "connect": [] if task.check_mode or cluster.paused else _how_to_connect(cluster),
    }


def _limited(cluster: Cluster, parts: list[str] | None) -> Cluster:
    if not parts:
        return cluster
    if not cluster.components_of(Part(parts[0])):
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
