"""Drives mongodump, whose Jobs do all the work."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...._base.data import is_terminating, label, name_of
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects
from ...._model.spec import Backup
from ..manifests.jobs import TAKING
from ..plan.catalog import Catalog, Entry
from ..run.driver import Driver
from ..run.jobs import Jobs, job_pods
from ..run.throwaway import Throwaway
from ..spec.restore import Restore
from .engine import Mongodump


class MongodumpDriver(Driver):
    def running(self, objects: Objects) -> str:
        # Another engine's Job may only be waiting for the very rollout that mends its agents.
        for pod in job_pods(self.run, objects) if self.run.record(objects).backup_engine == Mongodump.name else ():
            if (task := label(pod, meta.TASK)) in (*TAKING, "restore") and not is_terminating(pod):
                return f"{'restore' if task == 'restore' else 'backup'} in pod {name_of(pod)}"
        return ""

    def catalog(self, backup: Backup) -> Catalog | None:
        return self.run.aside("list the backups", lambda: self.open(backup, Restore(None, None, None)))

    def open(self, backup: Backup, request: Restore) -> Catalog:
        return _catalog(Jobs(self.run, backup).run("list", source=request.source))

    def open_in(self, throwaway: Throwaway, backup: Backup, request: Restore) -> Catalog:
        return _catalog(throwaway.run("list"))

    def verify(self, backup: Backup, request: Restore, name: str) -> list[str]:
        return Jobs(self.run, backup).run("verify", name, source=request.source)

    def dumped(self, output: str) -> Iterable[tuple[str, str]]:
        finished = re.findall(r"done dumping `?(.+?)`? \(\d+ documents?\)$", output, re.MULTILINE)
        return [(self.run.cluster.home.set_name, namespace) for namespace in finished]

    def start_restore(self, backup: Backup, request: Restore, job: str, arguments: list[str]) -> None:
        Jobs(self.run, backup).start(job, arguments, request.source)


def _catalog(lines: list[str]) -> Catalog:
    entries = []
    for line in lines:
        name, state, size, *finished = line.split()
        if state == "damaged":
            entries.append(Entry(name, "failed", int(size), None, "one of its files is missing or empty"))
        else:
            entries.append(Entry(name, state, int(size), int(finished[0]) if state == "done" else None))
    return Catalog(entries)
