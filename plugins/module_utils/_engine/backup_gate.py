"""Holds back whatever would break a running backup or restore."""

from __future__ import annotations

from contextlib import suppress

from .._data import dig, is_terminating, label, name_of
from .._errors import Transient
from .._manifests import meta
from .._mongo import pbm
from .._plan.pods import is_failing
from .._plan.record import read_record
from .._spec.backup import DEFAULT_TIMEOUT
from .cluster_run import ClusterRun
from .waiting import wait_until_clear

_HOLD_DATA = ("backup", "scheduled", "restore")


def await_backups(run: ClusterRun, every_job: bool = False) -> bool:
    """Whether there was one, so that all that was seen before is stale."""
    running = _running(run, every_job)
    if running:
        run.say(f"wait for the running {running}")
        wait_until_clear(
            run,
            lambda: (found := _running(run, every_job)) and f"the {found} is running",
            "a backup",
            lambda: "Run again when it has ended, or delete its Job.",
            run.cluster.backup.timeout if run.cluster.backup else DEFAULT_TIMEOUT,
        )
    return bool(running)


def _running(run: ClusterRun, every_job: bool) -> str:
    objects, cluster = run.look(), run.cluster
    record = read_record(objects, cluster).data
    if "backup" not in record:
        return ""
    # A Job of PBM's only asks the agents, and may be waiting for the very rollout that mends them.
    if every_job or record["backup"] != "pbm":
        for pod in objects.select("Pod", meta.owner_labels(cluster.name)):
            active = dig(pod, "status", "phase") in (("Pending", "Running") if every_job else ("Running",))
            if active and not is_terminating(pod) and not is_failing(pod) and label(pod, meta.TASK) in _HOLD_DATA:
                return f"{'restore' if label(pod, meta.TASK) == 'restore' else 'backup'} in pod {name_of(pod)}"
    if "backup-config" in record:
        with suppress(Transient):  # With no primary there, no backup can go on.
            return pbm.operation(run.servers.primary(objects, cluster.home))
    return ""
