"""The cluster_plan module: observes everything once, and writes nothing."""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import InputError
from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun, cluster_run
from ..._features.accounts.manifests import connection_string, outside_seeds
from ..._features.accounts.run.users import read_accounts
from ..._features.backups.plan.pbm import Pbm
from ..._features.backups.run.pbm_collections import state
from ..._model import rights
from ..._model.images import images
from ..._model.kubernetes.objects import Objects
from ..._model.reports import current_primary
from ..._model.spec import Cluster, Part
from ..._model.steps import Step, changes, summary
from ..._mongodb import inspect
from ..._mongodb.servers import side_by_side
from ..plan.deploy import Observed, Plan, check_limits, plan_cluster
from ..spec import checks


def cluster_plan(task: Task) -> None:
    with cluster_run(task) as run:
        cluster, plan = _limited(run.cluster, task.options["parts"]), Plan()

        def make(objects: Objects) -> list[Step]:
            made = plan_cluster(cluster, observe(run, objects))
            plan.tasks, plan.inputs = (
                {"namespace": [] if cluster.paused else [*run.namespace_steps()], **made.tasks},
                made.inputs,
            )
            plan.warnings = made.warnings
            check_limits(cluster, plan)
            if task.check_mode:
                return changes(plan.steps) or plan.steps
            if plan.todo and run.lock is None:
                run.require_rights(rights.for_steps(plan.steps))
            run.rehearse(plan.steps)
            return []

        run.converge(make)
        outline, identifier = summary(plan.steps), plan.identifier(cluster)
        if run.lock is None:
            task.warnings += checks.warnings(cluster) + plan.warnings
            run.say(f"plan {identifier}: {outline}" if changes(plan.steps) else outline)
        task.result |= {
            "name": cluster.name,
            "namespace": cluster.namespace,
            "steps": [step.text for step in changes(plan.steps)],
            "summary": outline,
            "plan_id": identifier,
            "images": images(cluster),
            "timeout": cluster.limits.timeout,
            "todo": [] if task.check_mode else plan.todo,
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
    led = [component for component in cluster.replsets if current_primary(reports[component.name])]
    primaries = {
        component.name: run.servers.member(component, str(current_primary(reports[component.name])))
        for component in led
    }
    asked = [] if run.servers.as_monitor else led
    accounts = side_by_side(
        lambda component: (component.name, read_accounts(cluster, component, primaries[component.name])), asked
    )
    home = primaries.get(cluster.home.name)
    return Observed(
        objects=objects,
        now=run.now(),
        reports=reports,
        accounts=dict(accounts),
        sharding=inspect.sharding(home) if home and cluster.sharded else None,
        pbm=state(home) if home and asked and cluster.backup and cluster.backup.uses_pbm else Pbm(),
    )


def _how_to_connect(cluster: Cluster) -> list[str]:
    secret = cluster.connection_secret("admin")
    held = "the address with its password, and ca.crt" if cluster.tls.enabled else "the address with its password"
    return [
        f"Inside Kubernetes, connect to {connection_string(cluster)}",
        *([f"From outside, connect to {connection_string(cluster, outside=True)}"] if outside_seeds(cluster) else []),
        f"Secret {secret} holds {held}. To read it:",
        f"kubectl -n {cluster.namespace} get secret {secret} "
        f"-o jsonpath='{{.data.connectionStringStandard}}' | base64 -d",
    ]
