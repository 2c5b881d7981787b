"""Spares waits on the timers of the kubelet and of MongoDB. Nothing depends on these, so they may fail."""

from __future__ import annotations

import time
from contextlib import suppress

from .._errors import Failure
from .._kube import writes
from .._mongo import replset
from .._plan.objects import Objects
from .._plan.reports import Reports
from .._plan.shortcuts import new_sources, outdated_peers
from .._plan.view import Node
from .._spec.model import Unit
from .cluster_run import ClusterRun

_REPEAT_SECONDS = 2


class Shortcuts:
    def __init__(self, run: ClusterRun) -> None:
        self._run = run
        self._taken: dict[str, float] = {}

    def take(self, objects: Objects, unit: Unit, reports: Reports, awaited: list[Node]) -> None:
        run = self._run
        if run.lock is None or not run.task.result["changed"]:  # Such a run only watches.
            return
        run.require_lock()
        for pod, address in new_sources(objects, run.cluster, unit, reports).items():
            with suppress(Failure):
                replset.follow(run.servers.member(unit, pod), address)
        for pod, addresses in outdated_peers(unit, reports).items():
            if self._is_due(pod):
                with suppress(Failure):
                    replset.redial(run.servers.member(unit, pod), addresses)
        for node in awaited:
            if node.serving and not node.ready and self._is_due(node.uid):
                writes.nudge(run.kube, node.name)

    def _is_due(self, key: str) -> bool:
        if due := time.monotonic() - self._taken.get(key, 0) > _REPEAT_SECONDS:
            self._taken[key] = time.monotonic()
        return due
