"""The cluster_status module."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..._base import values
from ..._base.data import Json, dig
from ..._base.errors import Failure, InputError, Transient
from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun
from ..._engine.diagnosis import explain_pod, is_damaged
from ..._features.backups.run.drivers import driver_of
from ..._features.members.plan.trouble import damaged
from ..._features.status.plan.health import alarm, judge, unknown
from ..._kubernetes.access import context_name
from ..._model.kubernetes import pods
from ..._model.kubernetes.pods import component_pods
from ..._model.reports import Observed, Report, State, all_of, current_primary
from ..._model.spec import DEFAULT_NAMESPACE
from ..._mongodb import inspect
from ..plan.deploy import plan_cluster
from ..spec.variables import OTHER_SITES
from .cluster import cluster_run
from .deploy import observe

_LAST_LINES = 3


def cluster_status(task: Task) -> None:
    fail_on = values.words(values.choice("drift", "unhealthy"))(task.options["fail_on"] or [], "mongodb_fail_on")
    status = status_of(task)
    task.result = {"changed": False, "status": status, "alarm": alarm(status, fail_on)}


def status_of(task: Task) -> Json:
    spec = task.options["spec"] or {}
    try:
        with cluster_run(task, None) as run:
            status = _status(run)
    except Failure as failure:
        state = "invalid" if isinstance(failure, InputError) else "unreachable"
        status = unknown(str(spec.get("name")), str(spec.get("namespace") or DEFAULT_NAMESPACE), state, str(failure))
    return status | {"site": dig(spec, OTHER_SITES, "here"), "context": context_name(task.options)}


def _status(run: ClusterRun) -> Json:
    objects, cluster = run.look(), run.cluster
    # Without the keyfile, `monitor` shows all but the users.
    run.servers.as_monitor = objects.get_if_allowed("Secret", cluster.keyfile_secret) is None
    observed = observe(run, objects)
    reports = all_of(observed.reports)
    ready = [
        name
        for component in cluster.components
        for name, pod in component_pods(objects, cluster, component).items()
        if pods.is_ready(pod)
    ]
    if ready and all(report.state is State.SILENT for report in reports.values()):
        raise Failure(f"Its pods are ready, but none answers: {reports[ready[0]].detail}")
    windows = {}
    for component in cluster.replsets:
        if primary := current_primary(observed.reports[component.name]):
            with suppress(Transient):
                windows[component.name] = inspect.oplog_window(run.servers.member(component, primary))
    asked = not (run.servers.as_monitor or cluster.paused)
    standing = driver_of(run, cluster.backup).standing(cluster.backup) if cluster.backup and asked else None
    status = judge(
        cluster,
        replace(observed, cannot_read_secrets=not objects.may_read("Secret", cluster.keyfile_secret)),
        windows,
        plan_cluster,
        standing,
    )
    return status | {"problems": status["problems"] + _last_words(run, observed)}


def _last_words(run: ClusterRun, observed: Observed) -> list[str]:
    """Of each server that keeps exiting."""
    found = []
    for component in run.cluster.present:
        reports = observed.reports[component.name]
        for name, pod in component_pods(observed.objects, run.cluster, component).items():
            if pods.is_struggling(pod) and reports.get(name, Report()).state is State.SILENT:
                lines = explain_pod(run.kube, pod)
                said = [line.strip() for line in lines if line.startswith("  ")][-_LAST_LINES:]
                found += [f"{name} last said: {' | '.join(said)}"] if said else []
                if is_damaged(lines) and current_primary(reports):
                    found.append(f"{name}: {damaged(run.cluster.name, name)}")
    return found
