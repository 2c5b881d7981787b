"""Drives PBM: its Jobs ask the agents, and its state is read from MongoDB."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

import yaml

from ....._base.data import Json
from ....._base.errors import Failure, Refusal, Transient
from ....._model.component import Component
from ....._model.kubernetes.objects import Objects
from ....._model.reports import BackupReport
from ....._model.spec import Backup, Store
from ....._model.steps import Step
from ....._mongodb.server import Server
from ...manifests.contents import CONTENTS_COLLECTION
from ...manifests.jobs import own_folder
from ...manifests.throwaway import IMPORT_FOLDER, ports
from ...plan.catalog import Catalog
from ...plan.health import Standing
from ...plan.store import TakeBackup, place_of
from ...run.driver import Driver
from ...run.jobs import Jobs
from ...run.throwaway import Throwaway
from ...spec.restore import Restore
from ...spec.store import way_back_store
from ..plan import (
    AwaitAgents,
    Configure,
    ForgetPbm,
    KeepRecords,
    config_stamp,
    has_base,
    is_configured,
    main_config,
    storage_config,
)
from . import collections
from .agents import await_agents
from .settings import configure, resynced

_T = TypeVar("_T")
_HEARTBEATS_SECONDS = 12


class PbmDriver(Driver):
    steps = (AwaitAgents, Configure, ForgetPbm)
    _records: Sequence[Json] = ()

    def observe(self, primary: Callable[[], Server]) -> BackupReport:
        return collections.state(primary(), self.run.cluster)

    def perform(self, step: Step) -> None:
        if isinstance(step, AwaitAgents):
            await_agents(self.run, step.pods)
        elif isinstance(step, Configure) and self.run.cluster.backup:
            configure(self.run, self.run.cluster.backup, step.config)
        else:
            collections.forget(self._primary(), "pbmConfig", "pbmBackups", "pbmPITRChunks")

    def require_ready(self, objects: Objects, backup: Backup, storage_only: bool = False) -> None:
        seen = self.observe(self._primary)
        if not is_configured(objects, backup, self.run.record(objects), seen, storage_only=storage_only):
            raise Refusal("PBM's settings are not the inventory's. Run deploy first.")

    def require_restores(self) -> None:
        if obstacle := self._ask(collections.outdated):
            raise Refusal(f"The restore cannot begin: {obstacle}.")

    def running(self, objects: Objects) -> str:
        with suppress(Transient):  # With no primary there, no backup can go on.
            if self.run.record(objects).backup_config:
                return collections.operation(self.run.servers.primary(objects, self.run.cluster.home))
        return ""

    def catalog(self, backup: Backup) -> Catalog:
        return self._ask(collections.catalog)

    def known_catalog(self, backup: Backup, insist: bool = True) -> Catalog | None:
        """After a killed restore, its list may be another storage's."""
        if self.run.record().backup_config != config_stamp(backup):
            return None
        if insist:
            return self.catalog(backup)
        return seen.catalog if (seen := self.standing(backup)) else None

    def standing(self, backup: Backup) -> Standing | None:
        with suppress(Transient):
            if self.run.record().backup_config not in ("", "source"):
                return collections.standing(self._primary())
        return None

    def open(self, backup: Backup, request: Restore) -> Catalog:
        run, source, with_oplog = self.run, request.source, request.time is not None
        Jobs(run, backup).run("require_restores")
        # A logical restore is the primaries' work.
        await_agents(self.run, [run.persist(self._primary, component).pod for component in run.cluster.replsets])
        configure(self.run, backup, main_config(run.look(), backup, slicing=False), resync=source is None)
        if source is None:
            return self.catalog(backup)
        run.wait(lambda: collections.slicers(self._primary()), "PBM to stop saving the oplog")
        imported = {"type": "filesystem", "filesystem": {"path": _import_folder(backup)}}
        config = {"storage": imported if source.is_volume else storage_config(run.look(), source)}
        run.note(backup_config="source")
        # PBM knows a backup by its time alone, which clusters on one schedule share.
        self._ask(lambda primary: collections.forget(primary, "pbmBackups"))
        command = "open_as_main" if with_oplog else "open_as_profile"
        resynced(self.run, lambda: Jobs(run, backup).run(command, source=source, config=config))
        return self._ask(lambda primary: collections.catalog(primary, None if with_oplog else "source"))

    def verify(self, backup: Backup, request: Restore, name: str) -> list[str]:
        folder = _import_folder(backup) if request.source else own_folder(backup)
        return Jobs(self.run, backup).run("verify", name, folder)

    def recorded(self, store: Store, name: str) -> list[str]:
        with suppress(Transient):  # A drill goes on while the cluster is down.
            for found in self._primary().find("admin", CONTENTS_COLLECTION, {"folder": store.folder, "name": name}):
                return list(found["text"].split("\n")[:-1])
        return []

    def throwaway_files(self, store: Store) -> dict[str, str]:
        imported = {"type": "filesystem", "filesystem": {"path": f"{IMPORT_FOLDER}.import"}}
        storage = imported if store.is_volume else storage_config(self.run.look(), store)
        return {"pbm.yaml": yaml.safe_dump({"storage": storage})}

    def open_in(self, throwaway: Throwaway, backup: Backup, request: Restore) -> Catalog:
        run, store, home = self.run, request.source or backup.store, throwaway.home
        throwaway.run("start_agents", *map(str, ports(run.cluster).values()))
        run.wait(lambda: collections.absent_agents(home, len(throwaway.members)), "the throwaway cluster's agents")
        if store.is_volume or (request.time and request.source):
            resynced(self.run, lambda: throwaway.run("open_as_main"), lambda: home)
        elif request.time:  # A resync would rewrite PBM's marker in the storage.
            self.require_ready(self.run.look(), backup, storage_only=True)
            self._ask(lambda primary: collections.copy_catalog(primary, home))
        else:
            resynced(self.run, lambda: throwaway.run("use_empty_storage"), lambda: home)
            resynced(self.run, lambda: throwaway.run("open_as_profile"), lambda: home)
        return collections.catalog(home, None if store.is_volume or request.time else "source")

    def selects(self, request: Restore) -> list[str]:
        """Among shards, PBM would not follow a collection that was sharded after the backup."""
        databases = sorted({move.origin.db for move in request.moves})
        plain = databases and not (self.run.cluster.sharded or re.search(r"[,*]", "".join(databases)))
        return [f"--ns={','.join(f'{name}.*' for name in databases)}"] if plain else []

    def dumped(self, output: str) -> Iterable[tuple[str, str]]:
        return collections.dumped(self._primary())

    def take_way_back(self, backup: Backup, prunes: bool) -> list[str]:
        config = {"storage": storage_config(self.run.look(), way_back_store(backup.store))}
        resynced(self.run, lambda: Jobs(self.run, backup).run("add_way_back", *["--sync"] * prunes, config=config))
        self._await_storage()
        return super().take_way_back(backup, prunes)

    def start_restore(self, backup: Backup, request: Restore, job: str, arguments: list[str]) -> None:
        # The backup brings its own, older copy of these.
        self._records = self._records or self._ask(lambda primary: primary.find("admin", CONTENTS_COLLECTION))
        Jobs(self.run, backup).start(job, arguments)

    def after_restore(self, backup: Backup, request: Restore) -> None:
        run, place = self.run, place_of(backup.store)
        if self._records:
            step = KeepRecords("put back the records of the backups' contents")
            run.do(step, lambda: collections.replace_records(self._primary(), self._records))
        if backup.pitr_seconds and request.source:
            again = Configure(f"point PBM at {place} again", main_config(run.look(), backup, slicing=False))
            run.do(again, lambda: self.perform(again))
        if backup.pitr_seconds:
            base = TakeBackup("take a backup, which point-in-time recovery starts from again", place)
            run.do(base, lambda: self.take(backup))

    def take(self, backup: Backup, first: bool = False) -> str | None:
        if first and has_base(self.run.cluster, self.observe(self._primary)):
            self.run.say("the storage holds a backup already")
            return None
        self._await_storage()
        return super().take(backup)

    def _await_storage(self) -> None:
        """An agent tries new settings only at its next heartbeat. If they do not work, the backup says why."""
        with suppress(Failure):
            self.run.wait(lambda: collections.without_storage(self._primary()), "PBM", seconds=_HEARTBEATS_SECONDS)

    def _primary(self, component: Component | None = None) -> Server:
        return self.run.servers.primary(self.run.look(), component or self.run.cluster.home)

    def _ask(self, question: Callable[[Server], _T]) -> _T:
        return self.run.persist(lambda: question(self._primary()))


def _import_folder(backup: Backup) -> str:
    return f"{own_folder(backup)}.import"
