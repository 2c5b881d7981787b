"""The cluster_status module."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace

from .._data import Json
from .._errors import Failure, InputError, Transient
from .._mongo import inspect
from .._plan import pods
from .._plan.health import alarm, judge, unknown
from .._plan.pods import unit_pods
from .._plan.reports import all_of, leader
from .._plan.view import State
from .._spec import values
from .._spec.model import DEFAULT_NAMESPACE
from .._task import Task
from .cluster_run import ClusterRun
from .planning import observe


def cluster_status(task: Task) -> None:
    fail_on = values.words(values.choice("drift", "unhealthy"))(task.options["fail_on"] or [], "mongodb_fail_on")
    spec = task.options["spec"] or {}
    try:
        status = _status(ClusterRun(task, watching=True))
    except Failure as failure:
        state = "invalid" if isinstance(failure, InputError) else "unreachable"
        status = unknown(str(spec.get("name")), str(spec.get("namespace") or DEFAULT_NAMESPACE), state, str(failure))
    task.result = {"changed": False, "status": status, "alarm": alarm(status, fail_on)}


def _status(run: ClusterRun) -> Json:
    objects, cluster = run.look(), run.cluster
    with run.naming_rights(), closing(run.servers):
        # Without the keyfile, `monitor` shows all but the users.
        run.servers.as_monitor = objects.get_if_allowed("Secret", cluster.keyfile_secret) is None
        observed = observe(run, objects)
        reports = all_of(observed.reports)
        ready = [
            name
            for unit in cluster.units
            for name, pod in unit_pods(objects, cluster, unit).items()
            if pods.is_ready(pod)
        ]
        if ready and all(report.state is State.SILENT for report in reports.values()):
            raise Failure(f"Its pods are ready, but none answers: {reports[ready[0]].detail}")
        windows = {}
        for unit in cluster.replsets:
            if primary := leader(observed.reports[unit.name]):
                with suppress(Transient):
                    windows[unit.name] = inspect.oplog_window(run.servers.member(unit, primary))
        return judge(cluster, replace(observed, blind=not objects.may_read("Secret", cluster.keyfile_secret)), windows)
