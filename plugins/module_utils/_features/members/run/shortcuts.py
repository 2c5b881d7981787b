"""Spares waits on the timers of the kubelet and of MongoDB. Nothing depends on these, so they may fail."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial

from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects
from ...._model.reports import Reports
from ...._mongodb import replset
from ..plan.shortcuts import new_sources, outdated_peers
from ..plan.view import MemberState

_REPEAT_SECONDS = 2


class Shortcuts:
    def __init__(self, run: ClusterRun) -> None:
        self._run = run
        self._taken: dict[str, float] = {}

    def take(self, objects: Objects, component: Component, reports: Reports, awaited: list[MemberState]) -> None:
        run = self._run
        if run.lock is None or not run.task.result["changed"]:  # Such a run only watches.
            return
        for pod, address in new_sources(objects, run.cluster, component, reports).items():
            with suppress(Failure):
                run.aside("follow", partial(replset.follow, run.servers.member(component, pod), address))
        for pod, addresses in outdated_peers(component, reports).items():
            if self._is_due(pod):
                with suppress(Failure):
                    run.aside("redial", partial(replset.redial, run.servers.member(component, pod), addresses))
        for member in awaited:
            if member.serving and not member.ready and self._is_due(member.uid):
                run.nudge(member.name)

    def _is_due(self, key: str) -> bool:
        if due := time.monotonic() - self._taken.get(key, 0) > _REPEAT_SECONDS:
            self._taken[key] = time.monotonic()
        return due
