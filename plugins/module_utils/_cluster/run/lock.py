"""The cluster_lock module."""

from __future__ import annotations

from ..._base.errors import InputError
from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun
from .cluster import parse_spec


def cluster_lock(task: Task) -> None:
    """It reads nothing else of the cluster, so that nothing can keep a lock from being released."""
    cluster, releasing = parse_spec(task), task.options["state"] == "released"
    run = ClusterRun(task, cluster, lambda _objects: cluster, None, lambda _run: False)
    if releasing and run.lock is None:
        raise InputError("lock", "pass the lock that is to be released.")
    if task.check_mode:
        task.result["lock"] = None
    elif run.lock and releasing:
        if run.trail:
            run.trail.end("", failed=task.options["outcome"] == "failed")
        run.lock.release()
    else:
        lock = run.acquire_lock()
        task.result["lock"] = {"name": lock.name, "holder": lock.holder}
