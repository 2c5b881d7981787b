"""Measures how far a backup or a restore is. MongoDB is asked, so that both engines are measured alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from ...._base.errors import Failure
from ...._base.quantity import rounded
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._engine.diagnosis import last_words
from ...._model.member import is_external
from ...._model.progress import how_far
from ...._model.reports import State
from ...._model.spec import BACKUP_USER
from ...._mongodb import contents
from ...._mongodb.server import Server

_MEASURING_SECONDS = 5
Gauge = Callable[[str], str]  # From the output so far, to what there is to say.
Dumped = Callable[[str], Iterable[tuple[str, str]]]  # From the output, to each finished namespace with its replica set.


def news(gauge: Gauge | None, output: str) -> str:
    return (gauge and gauge(output)) or "".join(last_words(output)[-1:]).rstrip(".")[-200:]


def shard_primaries(run: ClusterRun) -> list[Server]:
    objects = run.look()
    return [run.servers.primary(objects, component) for component in run.cluster.shards]


def restore_gauge(measure: Callable[[], int], total: int) -> Gauge:
    """`measure` gives the size of the data that has arrived. A run that goes on after a kill finds some there."""
    started, found = time.monotonic(), 0
    with suppress(Failure):
        found = measure()

    def gauge(_output: str) -> str:
        with suppress(Failure):
            done = measure()
            if not total:
                return f"{rounded(done)} of data is restored"
            if done >= total:
                return "the data is restored, and its indexes and the oplog follow"
            seconds = (time.monotonic() - started) * done / (done - found) if done > found else 0
            return f"restored {how_far(done, total, seconds)}" if seconds or not done else ""
        return ""

    return gauge


def data_in(servers: Callable[[], Iterable[Server]]) -> Callable[[], int]:
    return lambda: sum(map(contents.data_size, servers()))


class BackupGauge:
    """Collections that are finished count in full, and the others by how far their cursors have come."""

    def __init__(self, run: ClusterRun, dumped: Dumped) -> None:
        self._run, self._dumped, self._started = run, dumped, time.monotonic()
        self._sizes: dict[tuple[str, str], tuple[int, int]] = {}
        self._read: dict[tuple[str, str], int] = {}
        self._unmeasured = self._collections()

    def __call__(self, output: str) -> str:
        with suppress(Failure):
            if not self._has_measured():
                return ""
            self._look(output)
            done = sum(
                size * min(1, self._read.get(key, 0) / count) for key, (count, size) in self._sizes.items() if count
            )
            total = sum(size for _count, size in self._sizes.values())
            if done >= total:
                return "the data is read, and the oplog and the checksums follow"
            return f"read {how_far(done, total, time.monotonic() - self._started)}"
        return ""

    def _collections(self) -> Iterator[tuple[str, str, int, int]]:
        shards = self._run.cluster.shards
        for shard, primary in zip(shards, shard_primaries(self._run), strict=True):
            yield from ((shard.set_name, *found) for found in contents.collection_sizes(primary))

    def _has_measured(self) -> bool:
        """Thousands of collections take several turns, so that the Job's end is not overlooked meanwhile."""
        deadline = Deadline(_MEASURING_SECONDS)
        try:
            for replset, namespace, count, size in self._unmeasured:
                self._sizes[replset, namespace] = (count, size)
                if deadline.expired:
                    return False
        except Failure:
            self._unmeasured = self._collections()
            raise
        return True

    def _look(self, output: str) -> None:
        run, shards = self._run, self._run.cluster.shards
        reports = run.servers.reports(run.look(), shards)
        for shard in shards:
            for pod, report in reports[shard.name].items():
                if report.state in (State.PRIMARY, State.SECONDARY) and not is_external(pod):
                    for namespace, count in contents.cursors(run.servers.member(shard, pod), BACKUP_USER).items():
                        self._read[shard.set_name, namespace] = count
        for key in self._dumped(output):
            self._read[key] = self._sizes.get(key, (0, 0))[0]
