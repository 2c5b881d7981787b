"""The steps of a restore, and the end of one whose run was killed."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ...._base.data import condition, dig, stamp, utc_time
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.component import Part
from ...._model.kubernetes.objects import Objects, remove
from ...._model.kubernetes.pods import component_pods
from ...._model.record import Record
from ...._model.rights import EXEC, on
from ...._model.spec import BACKUP_USER, MANAGER_USER, STANDING_USERS, Store
from ...._model.steps import Scale, Step, Wait
from ...._model.unfinished import DataRestore, PartRestore
from ..spec.namespaces import Namespace
from ..spec.restore import Restore
from .catalog import Entry, renamed_replsets
from .contents import Contents
from .store import RunJob


@dataclass(frozen=True)
class DropDatabase(Step):
    database: str


@dataclass(frozen=True)
class DropCollection(Step):
    database: str
    collection: str


@dataclass(frozen=True)
class KeepLogins(Step):
    pass


@dataclass(frozen=True)
class UseThrowaway(Step):
    rights = (*RunJob.rights, *EXEC, *on("ConfigMap", "create"))


@dataclass(frozen=True)
class CopyPart(Step):
    namespace: str


@dataclass(frozen=True)
class ReplaceData(RunJob):
    rights = (*RunJob.rights, *on("CronJob StatefulSet", "patch"))


def restored_title(name: str | None, request: Restore) -> str:
    moment = f" with its oplog up to {stamp(request.time)}" if request.time else ""
    return (f"backup {name}" if name else "the latest backup") + moment


def restore_arguments(cluster: Cluster, entry: Entry, request: Restore, contents: Contents | None) -> list[str]:
    renamed = renamed_replsets(entry, [component.set_name for component in cluster.replsets])
    options = [f"--replset-remapping={ours}={theirs}" for ours, theirs in renamed.items()]
    if contents is None or contents.may_be_capped:  # PBM's ten writers would mix up the order of such a collection.
        options.append("--num-insertion-workers-per-collection=1")
    if request.time:
        return [f"--time={int(request.time.timestamp())},0", f"--base-snapshot={entry.name}", *options]
    return [entry.name, *options]


def replacement(
    name: str | None, request: Restore, arguments: list[str], contents: Contents | None, cluster: Cluster
) -> ReplaceData:
    if not request.users:
        text = f"replace all data with {restored_title(name, request)}, and keep the cluster's users"
    else:
        text = f"replace all data and users with {restored_title(name, request)}"
        # Ours get this cluster's passwords again.
        ours = [f"{user}@admin" for user in (*map(cluster.standing_name, STANDING_USERS), MANAGER_USER, BACKUP_USER)]
        theirs = [user for user in contents.users if user not in ours] if contents else None
        if theirs:
            text += f". These users come along, with their passwords: {', '.join(theirs)}"
        elif theirs is None and request.source:
            text += ". Every user in it comes along, with its password, unless mongodb_restore_users is false"
    return ReplaceData(text, ("restore", *arguments), irreversible=True)


def doubt(store: Store, request: Restore, recorded: Contents | None) -> str:
    """Why only a rehearsal can show that the restore will finish, if checksums and recorded sizes do not."""
    if not store.is_volume:
        return "only reading it shows that a backup in object storage is whole"
    if request.time:
        return "only replaying it shows that the saved oplog is whole"
    if recorded is None:
        return "the backup has no record of its sizes"
    return "a collection with a validator was written during the backup" if recorded.replay_may_fail else ""


def without_entries(output: str) -> str:
    """PBM quotes the whole entry of the oplog that it could not replay, and a drill's result is for more eyes."""
    entries = re.findall(r'op: \{"Timestamp":\{"T":(\d+).*?"Namespace":"([^"]*)"', output)
    text = re.sub(r"op: \{.*? \| merr [^:]*: ", "", output).rstrip()
    if not entries:
        return text
    moment = utc_time(max(int(seconds) for seconds, _namespace in entries))
    return (
        f"{text}\nA write to {entries[-1][1]} at {moment} does not replay, as happens where it bypassed a validator. "
        "Restore to a time before it, or from a later backup."
    )


def unfinished_part(earlier: PartRestore | None, targets: Sequence[Namespace]) -> PartRestore | None:
    """What is left of an earlier restore once these have been replaced."""
    names = earlier.namespaces if earlier else ()
    left = tuple(name for name in names if not any(target.holds(*name.partition(".")[::2]) for target in targets))
    return replace(earlier, namespaces=left) if earlier and left else None


def without_absent(unfinished: PartRestore | None, present: Collection[str]) -> PartRestore | None:
    """What replaced nothing, and is not there, cannot be partial. So deleting a failed copy gives it up."""
    if unfinished is None or unfinished.way_back:
        return unfinished
    left = tuple(name for name in unfinished.namespaces if name in present)
    return replace(unfinished, namespaces=left) if left else None


def plan_part_end(record: Record, left: PartRestore | None) -> list[Step]:
    text = "record that the restore has ended"
    return record.enter(text, left) if left else record.end(text, record.find(PartRestore))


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
    if not (restore := record.restoring):
        return []
    finishing = replace(restore, phase="finishing", kept_users="")
    return [
        *record.end("record that the unfinished part is replaced", record.find(PartRestore)),
        *record.enter("record that the data is restored", finishing, restored=restore.backup),
    ]


def plan_restore_end(objects: Objects, record: Record) -> list[Step]:
    """What else a killed run left undone is drift like any other."""
    if not (restore := record.find(DataRestore)):
        return []
    job = objects.get("Job", restore.job)
    if record.restoring and dig(job, "status", "active"):
        raise Refusal(f"Job {restore.job} is restoring this cluster. Run the same restore again to see it through.")
    # Only a restore puts the users back that it set aside.
    if record.restoring and (restore.kept_users or not condition(job, "Complete")):
        return []
    # The Job goes after the record has taken its word, and before the record forgets it.
    ended = record.end("record that the restore has ended", restore)
    return [*plan_restored(record), *(remove(job, "it is done") if job else []), *ended]
