"""Regains control of data whose Secrets are gone."""

from __future__ import annotations

from .._data import is_terminating
from .._errors import InputError
from .._plan import rights
from .._plan.claims import claims_of
from .._plan.credentials import AwaitIssue
from .._plan.lost_credentials import plan_restart, plan_secrets
from .._plan.pods import unit_pods
from .._plan.record import read_record
from .._plan.steps import changes
from .._plan.survey import Request
from .._spec import values
from .._spec.model import WORKLOAD_PARTS
from .cluster_run import ClusterRun
from .credentials import await_issue, keep_credentials
from .members import Supervisor
from .users import keep_users
from .waiting import wait_until_clear


def recover_credentials(run: ClusterRun) -> None:
    cluster, objects = run.cluster, run.look()
    if not any(claims_of(objects, unit) for unit in cluster.units):
        raise InputError(
            "mongodb_name", f"there is no data of a cluster {cluster.name} in namespace {cluster.namespace}."
        )
    secrets = plan_secrets(objects, cluster, run.now())
    steps = secrets + plan_restart(objects, cluster)
    if run.task.check_mode:
        return run.converge(lambda _objects: changes(steps))
    values.require_confirmation(
        run.task.options["confirm"], cluster.name, "clients lose every password that is replaced."
    )
    if not secrets and not read_record(objects, cluster).data.keys() & {"recovering", "recovered"}:
        return run.say("no Secret is missing")
    run.hold_lock(rights.for_steps(steps))
    run.converge(
        lambda objects: plan_secrets(objects, run.cluster, run.now()),
        lambda step: await_issue(run) if isinstance(step, AwaitIssue) else run.write(step),
    )
    run.reread_record()
    run.servers.forget_secrets()
    run.converge(lambda objects: plan_restart(objects, run.cluster))
    # From here on deploy can finish the job, and only deploy can mend a member that does not start.
    run.converge(
        lambda objects: read_record(objects, cluster).ensure(
            "record that the Secrets are new", {"recovering": None, "recovered": "true"}
        )
    )
    if any(live["spec"]["replicas"] for live in objects.owned("StatefulSet", cluster.name)):
        _bring_back(run)
    else:
        run.say("run deploy to start the cluster with its new credentials")


def _bring_back(run: ClusterRun) -> None:
    cluster, request = run.cluster, Request(reshape=False, rolls=False)

    def stopping() -> str:
        objects = run.look()
        return ", ".join(
            name
            for unit in cluster.units
            for name, pod in unit_pods(objects, cluster, unit).items()
            if is_terminating(pod)
        )

    wait_until_clear(run, stopping, "the old pods to stop")
    for part in WORKLOAD_PARTS:
        Supervisor(run, cluster.units_of(part), request).supervise()
    keep_users(run)
    keep_credentials(run, insist=True)
