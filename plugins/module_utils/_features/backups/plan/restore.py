"""The steps of a restore, and the end of one whose run was killed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._base.data import condition, dig
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects, remove
from ...._model.kubernetes.pods import component_pods
from ...._model.record import Record
from ...._model.rights import on
from ...._model.spec import Part
from ...._model.steps import Scale, Step, Wait
from ...._model.unfinished import DataRestore
from .store import RunJob


@dataclass(frozen=True)
class DropDatabase(Step):
    database: str


@dataclass(frozen=True)
class ReplaceData(RunJob):
    rights = (*RunJob.rights, *on("CronJob StatefulSet", "patch"))


def plan_routers_stop(objects: Objects, cluster: Cluster) -> list[Step]:
    """They would go on routing by what they knew before."""
    steps: list[Step] = []
    for routers in cluster.components_of(Part.MONGOS):
        group, pods = routers.groups[0], tuple(component_pods(objects, cluster, routers))
        steps.append(Scale(f"stop {group.statefulset}", group.statefulset, 0, restarts=group.size))
        steps.append(Wait("wait for the routers to stop", pods))
    return steps


def plan_restored(record: Record) -> list[Step]:
    """Once its Job has completed."""
    if not (record.restoring and (restore := record.find(DataRestore))):
        return []
    return record.enter(
        "record that the data is restored", replace(restore, phase="finishing"), restored=restore.backup
    )


def plan_restore_end(objects: Objects, record: Record) -> list[Step]:
    """What else a killed run left undone is drift like any other."""
    if not (restore := record.find(DataRestore)):
        return []
    job = objects.get("Job", restore.job)
    if record.restoring and dig(job, "status", "active"):
        raise Refusal(f"Job {restore.job} is restoring this cluster. Run the same restore again to see it through.")
    if record.restoring and not condition(job, "Complete"):
        return []
    # The Job goes after the record has taken its word, and before the record forgets it.
    ended = record.end("record that the restore has ended", restore)
    return [*plan_restored(record), *(remove(job, "it is done") if job else []), *ended]
