"""Brings back some databases or collections, while the rest serves.

The backup is restored into a throwaway cluster, and the part is copied from there as ordinary writes. That way it is
of one moment under either engine, and the saving of the oplog goes on.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...._base.data import Json
from ...._base.errors import Failure, InputError
from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.spec import Backup
from ...._model.steps import Step
from ...._model.unfinished import PartRestore
from ...._mongodb import contents, inspect, replset, sharding
from ...._mongodb.server import CommandError, Server
from ..manifests.throwaway import COPY_CONTAINER, KEEPER, REHEARSAL
from ..plan.contents import Contents, trimmed
from ..plan.restore import (
    CopyPart,
    DropCollection,
    DropDatabase,
    UseThrowaway,
    plan_part_end,
    restored_title,
    unfinished_part,
    without_absent,
)
from ..plan.room import Load, load_of
from ..plan.store import TakeBackup, place_of
from ..plan.way_back import how_to_return, needs_way_back, resumed_part, way_back_step
from ..spec.namespaces import Move, Namespace
from ..spec.restore import Restore
from .drivers import driver_of
from .gauges import restore_gauge
from .restore_check import known_entry, require_compatible
from .room import await_room, require_room
from .trial import Trial, trial
from .way_back import take_way_back


class PartRestorer:
    consequence = "a restore replaces that part of the data, and its writers must be stopped first."

    def __init__(self, run: ClusterRun, backup: Backup, request: Restore) -> None:
        self._run, self._backup, self._request = run, backup, request
        self._targets = [move.target for move in request.moves]
        self._names = tuple(map(str, self._targets))
        self._place = place_of(request.source or backup.store)
        # The schedules went on meanwhile, so the latest backup may by now hold the half that was copied.
        if (resumed := self._resumed()) and resumed.place == self._place and not (request.name or request.time):
            self._request = replace(request, name=resumed.backup)

    def forecast(self, objects: Objects) -> list[Step]:
        run, request = self._run, self._request
        if run.record(objects).restoring:
            raise InputError("mongodb_restore_namespaces", "a whole restore is unfinished. Restore it all again first.")
        entry, present = known_entry(run, self._backup, request), self._present()
        name = run.task.result["backup"] = entry.name if entry else request.name
        return [
            UseThrowaway(f"restore {restored_title(name, request)} into a throwaway cluster"),
            *([way_back_step(self._backup)] if needs_way_back(run.record(objects), request, present) else []),
            *map(_drop_step, present),
            *map(_copy_step, request.moves),
        ]

    def restore(self) -> None:
        run, outcome = self._run, "No data was touched."
        try:
            with trial(run, self._backup, self._request, REHEARSAL) as tried:
                part, loads = self._check(tried)
                left = unfinished_part(run.record().find(PartRestore), self._targets)
                others = [Namespace(*name.partition(".")[::2]) for name in left.namespaces] if left else []
                left = without_absent(left, list(map(str, run.persist(self._existing, others))))
                advice = how_to_return(self._begin(tried.entry.name, left), self._names)
                outcome = f"{', '.join(self._names)} may be partial. Restore again.{advice}"
                for target in self._present():
                    run.do(_drop_step(target), partial(self._drop, target))
                await_room(run, loads)
                for move in self._request.moves:
                    self._copy(tried, part, move)
                run.converge(lambda objects: plan_part_end(run.record(objects), left))
                outcome = "The data is restored."
            if self._backup.pitr_seconds and any(one.validated for one in part.collections):
                # PBM could not replay the copy of a document that breaks its validator.
                place = place_of(self._backup.store)
                base = TakeBackup("take a backup, which point-in-time recovery goes on from", place)
                run.do(base, lambda: driver_of(run, self._backup).take(self._backup))
        except Failure as failure:
            raise Failure(f"{failure}\n{outcome}") from failure

    def _resumed(self) -> PartRestore | None:
        return resumed_part(self._run.record(), self._request)

    def _entrance(self) -> Server:
        return self._run.servers.entrance(self._run.look())

    def _present(self) -> list[Namespace]:
        present = self._run.persist(self._existing, self._targets)
        databases = self._run.persist(lambda: inspect.databases(self._entrance()))
        for move in self._request.moves:
            for name in databases:
                if name != move.target.db and name.lower() == move.target.db.lower():
                    raise Failure(
                        f"MongoDB allows no database {move.target.db} beside {name}. If you meant {name}, write it so. "
                        "Otherwise, give it another name with mongodb_restore_as."
                    )
            if move.target != move.origin and move.target in present and not self._resumed():
                raise InputError("mongodb_restore_as", f"the cluster has a {move.target.title}. Choose another name.")
        return present

    def _existing(self, targets: list[Namespace]) -> list[Namespace]:
        entrance = self._entrance()
        databases = inspect.databases(entrance)
        return [
            target
            for target in targets
            if target.db in databases and target.collection in ("", *contents.names(entrance, target.db))
        ]

    def _check(self, tried: Trial) -> tuple[Contents, dict[str, Load]]:
        run, entry = self._run, tried.entry
        part = tried.found.of_part(self._request.moves, restored_title(entry.name, self._request))
        require_compatible(run, entry.name, entry.compatibility or (tried.recorded or part).compatibility)
        run.task.warnings += trimmed(tried.recorded, self._request.moves)
        # It arrives on one shard, and which is MongoDB's choice.
        shards = [] if "room" in self._request.skip else run.cluster.shards
        loads = {component.name: load_of(part.collections) for component in shards}
        require_room(run, loads, self._targets)
        return part, loads

    def _begin(self, backup: str, left: PartRestore | None) -> str:
        """The way back."""
        run, resumed = self._run, self._resumed()
        way_back = resumed.way_back if resumed else ""
        if needs_way_back(run.record(), self._request, self._present()):
            way_back = take_way_back(run, self._backup, self._request)
        run.task.result["way_back"] = way_back or None
        earlier = run.record().find(PartRestore)
        if left:
            run.task.warnings.append(f"An earlier restore of {', '.join(left.namespaces)} is still unfinished.")
        # The earlier way back is the last that holds nothing half copied.
        names, safe = (*self._names, *(left.namespaces if left else ())), (earlier and earlier.way_back) or way_back
        begun = PartRestore(names, safe, backup, self._place)
        run.converge(lambda objects: run.record(objects).enter("record that a restore has begun", begun))
        return way_back

    def _drop(self, target: Namespace) -> None:
        if target.collection:
            contents.drop_collection(self._entrance(), target.db, target.collection, self._run.timeout)
        else:
            replset.drop_database(self._entrance(), target.db, self._run.timeout)

    def _copy(self, tried: Trial, part: Contents, move: Move) -> None:
        origin = move.origin
        command = [*KEEPER, "copy", origin.db, origin.collection, *move.options]
        held = [one for one in part.collections if origin.holds(one.db, one.name)]
        gauge = restore_gauge(partial(self._arrived, move.target), sum(one.size for one in held))
        self._run.do(_copy_step(move), lambda: tried.throwaway.order(COPY_CONTAINER, command, gauge))
        names = {one.name for one in held}
        for name in sorted(names) if self._run.cluster.sharded else ():
            if found := self._run.persist(sharding.sharding_of, tried.throwaway.home, f"{origin.db}.{name}"):
                step = CopyPart(f"shard {move.placed(name)} as it was", move.placed(name))
                self._run.do(step, partial(self._shard, move.placed(name), *found))

    def _arrived(self, target: Namespace) -> int:
        if not self._existing([target]):
            return 0
        question, key = (
            ({"collStats": target.collection}, "size") if target.collection else ({"dbStats": 1}, "dataSize")
        )
        return int(self._entrance().run(question, target.db, 15).get(key, 0))

    def _shard(self, namespace: str, options: Json, zones: list[Json]) -> None:
        router = self._entrance()
        sharding.shard_collection(router, namespace, options, self._backup.timeout)
        for zone in zones:
            try:
                sharding.set_zone(router, namespace, zone)
            except CommandError as error:
                self._run.task.warnings.append(f"{namespace} lacks its range of zone {zone['tag']}: {error}")


def _drop_step(target: Namespace) -> Step:
    if target.collection:
        return DropCollection(f"drop {target.title}", target.db, target.collection, irreversible=True)
    return DropDatabase(f"drop {target.title}", target.db, irreversible=True)


def _copy_step(move: Move) -> Step:
    renamed = f" as {move.target}" if move.target != move.origin else ""
    if move.target.collection and move.target.db != move.origin.db:
        renamed += f", in database {move.target.db}"
    return CopyPart(f"copy {move.origin.title} into the cluster{renamed}", str(move.target))
