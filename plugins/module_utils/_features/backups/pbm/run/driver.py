"""Drives PBM: its Jobs ask the agents, and its state is read from MongoDB."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

from ....._base.data import Json
from ....._base.errors import Failure, Refusal, Transient
from ....._engine.diagnosis import container_log, last_words
from ....._model.kubernetes.objects import Objects
from ....._model.kubernetes.pods import situation
from ....._model.reports import BackupReport
from ....._model.spec import Backup, Component
from ....._model.steps import Step
from ....._mongodb.server import Server
from ...manifests.agent import AGENT_CONTAINER
from ...manifests.jobs import own_folder
from ...plan.catalog import Catalog
from ...plan.store import TakeBackup, place_of
from ...run.driver import Driver
from ...run.jobs import Jobs
from ...spec.restore import Restore
from ..plan import AwaitAgents, Configure, ForgetPbm, config_stamp, has_base, is_configured, main_config, storage_config
from . import collections

_T = TypeVar("_T")


class PbmDriver(Driver):
    steps = (AwaitAgents, Configure, ForgetPbm)

    def observe(self, primary: Callable[[], Server]) -> BackupReport:
        return collections.state(primary(), self.run.cluster)

    def perform(self, step: Step) -> None:
        if isinstance(step, AwaitAgents):
            self._await_agents(step.pods)
        elif isinstance(step, Configure) and self.run.cluster.backup:
            self._configure(self.run.cluster.backup, step.config)
        else:
            collections.forget(self._primary(), "pbmConfig", "pbmBackups", "pbmPITRChunks")

    def require_ready(self, objects: Objects, backup: Backup) -> None:
        if not is_configured(objects, backup, self.run.record(objects), self.observe(self._primary)):
            raise Refusal("PBM's settings are not the inventory's. Run deploy first.")

    def running(self, objects: Objects) -> str:
        with suppress(Transient):  # With no primary there, no backup can go on.
            if self.run.record(objects).backup_config:
                return collections.operation(self.run.servers.primary(objects, self.run.cluster.home))
        return ""

    def catalog(self, backup: Backup) -> Catalog:
        return self._ask(collections.catalog)

    def known_catalog(self, backup: Backup) -> Catalog | None:
        """After a killed restore, its list may be another storage's."""
        return self.catalog(backup) if self.run.record().backup_config == config_stamp(backup) else None

    def open(self, backup: Backup, request: Restore) -> Catalog:
        run, source, with_oplog = self.run, request.source, request.time is not None
        # A logical restore is the primaries' work.
        self._await_agents([run.persist(self._primary, component).pod for component in run.cluster.replsets])
        self._configure(backup, main_config(run.look(), backup, slicing=False), resync=source is None)
        if source is None:
            return self.catalog(backup)
        run.wait(lambda: collections.slicers(self._primary()), "PBM to stop saving the oplog")
        imported = {"type": "filesystem", "filesystem": {"path": _import_folder(backup)}}
        config = {"storage": imported if source.is_volume else storage_config(run.look(), source)}
        run.note(backup_config="source")
        # PBM knows a backup by its time alone, which clusters on one schedule share.
        self._ask(lambda primary: collections.forget(primary, "pbmBackups"))
        command = "open_as_main" if with_oplog else "open_as_profile"
        self._resynced(lambda: Jobs(run, backup).run(command, source=source, config=config))
        return self._ask(lambda primary: collections.catalog(primary, None if with_oplog else "source"))

    def verify(self, backup: Backup, request: Restore, name: str) -> None:
        Jobs(self.run, backup).run("verify", name, _import_folder(backup) if request.source else own_folder(backup))

    def start_restore(self, backup: Backup, request: Restore, job: str, arguments: list[str]) -> None:
        Jobs(self.run, backup).start(job, arguments)

    def after_restore(self, backup: Backup, request: Restore) -> None:
        run, place = self.run, place_of(backup.store)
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
        return super().take(backup)

    def _primary(self, component: Component | None = None) -> Server:
        return self.run.servers.primary(self.run.look(), component or self.run.cluster.home)

    def _ask(self, question: Callable[[Server], _T]) -> _T:
        return self.run.persist(lambda: question(self._primary()))

    def _configure(self, backup: Backup, config: Json, resync: bool = False) -> None:
        """A resync renews the credentials kept with each backup, and marks one that lacks a file as failed."""
        run, jobs, seen = self.run, Jobs(self.run, backup), self.run.persist(self.observe, self._primary)
        # Not for the oplog's switch alone: it also makes PBM forget its restores, across which no oplog may be saved.
        resync = resync or not is_configured(run.look(), backup, run.record(), seen, storage_only=True)
        # Until it is known to work, so that the next run does not take a failed attempt for done.
        run.note(backup_config="unknown")
        if not self._resynced(lambda: jobs.run("configure", config=config)) and resync:
            self._resynced(lambda: jobs.run("resync"))
        run.note(backup_config=config_stamp(backup))

    def _resynced(self, command: Callable[[], object]) -> bool:
        """Runs a command of PBM's, and waits for the resync that it starts, if it starts one."""
        before = self._ask(collections.last_resync)
        command()
        started = self._ask(collections.last_resync)
        if started != before:
            try:
                self.run.wait(lambda: collections.resync_obstacle(self._primary(), started), "PBM")
            except collections.ResyncRaced as race:  # The step is taken again.
                raise Transient("PBM saved a piece of the oplog while it was reading its storage") from race
        return started != before

    def _await_agents(self, names: Collection[str]) -> None:
        run, backup = self.run, self.run.cluster.backup
        missing: list[str] = []

        def obstacle() -> str:
            agents = self.observe(self._primary).agents
            missing[:] = [pod for pod in names if agents.get(pod, "silent")]
            for pod in names if backup and (backup.hook.script or backup.hook.reference) else ():
                log = container_log(run.kube, pod, AGENT_CONTAINER)
                verdicts = re.findall(r"^(?:The hook|Every line of) .*", log, re.M)
                if len(verdicts) > 1 and verdicts[-1] != "The hook has finished.":
                    raise Failure(f"The backup hook keeps failing in {pod}.\n{explain(pod)}")
            return "; ".join(f"the agent of {pod}: {agents.get(pod, 'not heard from')}" for pod in missing)

        def explain(pod: str) -> str:
            lines = last_words(container_log(run.kube, pod, AGENT_CONTAINER)) or [situation(run.kube.get("Pod", pod))]
            advice = "The members are not affected. Mend the cause and run again."
            return "\n".join([f"Output of container {AGENT_CONTAINER}:", *(f"  {line}" for line in lines), advice])

        run.wait(obstacle, "the backup agents", lambda: explain(missing[0]) if missing else "")


def _import_folder(backup: Backup) -> str:
    return f"{own_folder(backup)}.import"
