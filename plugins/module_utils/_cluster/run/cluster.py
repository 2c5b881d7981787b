"""Opens a run on the cluster that the inventory describes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from ..._base.errors import InputError, LockTaken, Refusal, WindowClosed
from ..._base.task import Task
from ..._engine.cluster_run import IN_WINDOW, WINDOW_CLOSED, ClusterRun
from ..._features.adoption.plan.frozen import check_frozen
from ..._features.backups.run.running import await_backups
from ..._features.encryption.plan.key import require_key_kept
from ..._model.cluster import Cluster
from ..._model.kubernetes.objects import Objects
from ..._model.layout import DEFAULT_LAYOUT, Layout
from ..._model.record import read_record
from ..._model.unfinished import WAY_BACK_OPEN, Activity, Adoption
from ..plan.identity import as_recorded, require_same_namespace
from ..spec.cluster import parse_cluster

# destroy does too, and asks for itself, since it may be meant to delete the data.
_STOPPING_PODS = (Activity.DEPLOY, Activity.RESTART, Activity.ROTATE, Activity.RECOVER)


@contextmanager
def cluster_run(task: Task, activity: Activity | None) -> Iterator[ClusterRun]:
    """A run with no `activity` only reads."""
    asked = parse_spec(task)

    def settle(objects: Objects) -> Cluster:
        record = read_record(objects, asked)
        cluster = asked if record.layout == asked.layout else parse_spec(task, record.layout)
        if activity in _STOPPING_PODS and (adoption := record.find(Adoption)):
            if cluster.spans or any(one.advertised for part in cluster.present for one in part.exposures):
                raise Refusal(WAY_BACK_OPEN.format("An external member, or an advertised address,"))
            check_frozen(cluster, adoption.frozen, WAY_BACK_OPEN.format("That"))
        cluster = as_recorded(objects, cluster)
        if activity not in (None, Activity.DEPLOY) and record.topology not in ("", cluster.topology):
            raise InputError("mongodb_mongos", f"{cluster.name} is still a replica set. Put it back, or deploy first.")
        if activity is not Activity.DESTROY:
            require_same_namespace(objects, cluster)
        if activity in _STOPPING_PODS:
            require_key_kept(objects, cluster, moving=activity is Activity.DEPLOY)
        return cluster

    run = ClusterRun(task, asked, settle, activity, await_backups)
    try:
        with run.naming_rights(), run.noting_refusals(), run.holding_lock(), closing(run.servers):
            yield run
    except WindowClosed:
        run.say("stop here, because the maintenance window is closed")
        task.result["deferred"] = True
        if IN_WINDOW in (task.options.get("lock") or {}):
            task.result["ansible_facts"] = {WINDOW_CLOSED: True}
    finally:
        if run.own_lock:
            run.own_lock.release()


def on_cluster(task: Task, work: Callable[[ClusterRun], None], activity: str | None = "deploy") -> None:
    with cluster_run(task, Activity(activity) if activity else None) as run:
        warnings = list(task.warnings)
        try:
            return work(run)
        except LockTaken:
            task.warnings[:] = warnings
        work(run)  # A run takes its lock only once.


def parse_spec(task: Task, layout: Layout = DEFAULT_LAYOUT) -> Cluster:
    if task.options["spec"] is None:
        raise InputError("spec", "it is required where the inventory is not at hand.")
    return parse_cluster(task.options["spec"], layout)
