"""Regains control of data whose Secrets are gone."""

from __future__ import annotations

from ...._base import values
from ...._base.data import Json, is_terminating
from ...._base.errors import InputError
from ...._engine.cluster_run import ClusterRun
from ...._model.component import WORKLOAD_PARTS
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods
from ...._model.unfinished import CredentialsRecovery
from ...accounts.plan.credentials import AwaitIssue
from ...accounts.run.credentials import keep_credentials
from ...accounts.run.users import keep_users
from ...members.plan.survey import Request
from ...members.run.supervisor import Supervisor
from ...tls.run import await_issue
from ..plan.credentials import plan_restart, plan_secrets


def recover_credentials(run: ClusterRun) -> None:
    cluster, objects = run.cluster, run.look()
    if not any(claims_of(objects, component) for component in cluster.components):
        raise InputError(
            "mongodb_name", f"there is no data of a cluster {cluster.name} in namespace {cluster.namespace}."
        )
    if not run.task.check_mode:
        consequence = "clients lose every password that is replaced."
        values.require_confirmation(run.task.options["confirm"], cluster.name, consequence)
    steps = run.forecast(lambda seen: [*plan_secrets(seen, run.cluster, run.now()), *plan_restart(seen, run.cluster)])
    if run.task.check_mode:
        return None
    if not steps and not run.record().find(CredentialsRecovery):
        return run.say("no Secret is missing")
    run.converge(
        lambda seen: plan_secrets(seen, run.cluster, run.now()),
        lambda step: await_issue(run) if isinstance(step, AwaitIssue) else run.write(step),
    )
    run.read_cluster()
    run.servers.forget_secrets()
    old = {step.live["metadata"]["uid"] for step in plan_restart(run.look(), run.cluster)}
    run.converge(lambda seen: [step for step in plan_restart(seen, run.cluster) if step.live["metadata"]["uid"] in old])
    # From here on deploy can finish the job, and only deploy can mend a member that does not start.
    run.converge(
        lambda seen: run.record(seen).enter("record that the Secrets are new", CredentialsRecovery("passwords"))
    )
    if any(live["spec"]["replicas"] for live in objects.owned("StatefulSet", cluster.name)):
        return _bring_back(run)
    return run.say("run deploy to start the cluster with its new credentials")


def _bring_back(run: ClusterRun) -> None:
    cluster, request = run.cluster, Request(reshape=False, rolls=False)

    def stopping(objects: Objects) -> dict[str, Json]:
        return {
            name: pod
            for component in cluster.components
            for name, pod in component_pods(objects, cluster, component).items()
            if is_terminating(pod)
        }

    run.await_stop(stopping, "the old pods to stop")
    for part in WORKLOAD_PARTS:
        Supervisor(run, cluster.components_of(part), request).supervise()
    keep_users(run)
    keep_credentials(run, insist=True)
