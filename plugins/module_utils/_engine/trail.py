"""Tells the cluster's history and Kubernetes' Events what a run does. No failure here ever stops the run."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from .._base.data import MANAGER, Json, dig, stamp, without_nulls
from .._base.errors import Failure, Refusal
from .._kubernetes import writes
from .._kubernetes.client import ApiError, Kube
from .._kubernetes.lock import Lock
from .._kubernetes.permissions import account_name
from .._model import history
from .._model.cluster import record_name
from .._model.history import FAILED, RUNNING, SUCCEEDED, Entry
from .._model.kubernetes import meta
from .._model.kubernetes.objects import require_owned
from .._model.steps import Step, changes
from .executor import Executor


class Trail:
    """All modules of one play share an entry."""

    def __init__(self, executor: Executor, kube: Kube, cluster: str, lock: Lock) -> None:
        self._executor, self._kube, self._cluster, self._lock = executor, kube, cluster, lock
        options = executor.task.options
        self._caller: Json = options.get("caller") or {}
        self._plan = str(dig(options, "lock", "plan", default=""))
        self._name, self._key = history.history_name(cluster), str(self._caller.get("run") or lock.holder[-6:])
        self._begun, self._done = False, list[Step]()

    def begin(self, steps: Sequence[Step]) -> None:
        """Before the first write, so that a killed run has left its mark too."""
        if changes(steps) and not self._begun:
            self._begun = True
            self._write(self._begin)
        for step in steps:
            if step.restarts or step.elections or step.irreversible:
                self._event("Step", step.text, secrets.token_hex(4))

    def did(self, step: Step) -> None:
        self._done.append(step)

    def pause(self, error: str) -> None:
        """A module has ended, and whoever handed it the lock goes on."""
        if self._begun or error:
            self._write(lambda: self._add(error, RUNNING))

    def end(self, error: str, failed: bool = False) -> None:
        self._write(lambda: self._add(error, FAILED if failed else SUCCEEDED))

    def _begin(self) -> None:
        live = self._read()
        self._join(live)
        earlier = history.entries_in(live).get(self._key)
        if earlier and earlier.holder == self._lock.holder and earlier.outcome == RUNNING:
            return
        entry = replace(earlier or self._new(live), ended="", outcome=RUNNING, holder=self._lock.holder)
        entry = replace(entry, lock=self._lock.name, plan=self._plan or entry.plan)
        self._store(live, entry)
        self._event("Started", history.who(asdict(entry)) + (f", plan {entry.plan}" if entry.plan else ""), self._key)

    def _add(self, error: str, outcome: str) -> None:
        live = self._read()
        self._join(live)
        entry = history.entries_in(live).get(self._key)
        if entry is None and self._begun:  # It could not be stored, but an Event may be.
            entry = self._new(live)
        if entry is None or not (entry.holder == self._lock.holder or error or outcome == FAILED):
            return
        error = "see the task's own output" if error and self._caller.get("discreet") else error
        entry = entry.with_steps([step.text for step in self._done if not step.routine]).with_error(error)
        restarts = entry.restarts + sum(step.restarts for step in self._done)
        entry = replace(entry, changes=entry.changes + len(self._done), restarts=restarts)
        if outcome == RUNNING:
            if live:
                self._store(live, entry)
            return
        entry = replace(entry, ended=self._now(), outcome=FAILED if entry.error else outcome)
        told = f"{history.who(asdict(entry))}: {history.what(asdict(entry))}"
        self._event(entry.outcome.capitalize(), told, self._key)
        if live and self._kube.get("ConfigMap", record_name(self._cluster)):
            self._store(live, entry)
        elif live:  # Nothing is left of the cluster, or nothing was made.
            writes.delete(self._kube, "ConfigMap", self._name, {})

    def _join(self, live: Json | None) -> None:
        """A lock may be taken in one play, and used or released in another."""
        held = (key for key, entry in history.entries_in(live).items() if entry.holder == self._lock.holder)
        self._key = next(held, self._key)

    def _new(self, live: Json | None) -> Entry:
        named: Json = {key: history.as_name(self._caller.get(key)) for key in ("playbook", "user", "host", "job")}
        named |= {"account": account_name(self._kube), "holder": self._lock.holder}
        return Entry(history.next_number(live), self._now(), **named)

    def _read(self) -> Json | None:
        if live := self._kube.get("ConfigMap", self._name):
            require_owned(live, self._cluster)
        return live

    def _store(self, live: Json | None, entry: Entry) -> None:
        data = history.data_patch(live, self._key, entry)
        if live:
            writes.patch(self._kube, "ConfigMap", self._name, {"data": data})
        else:
            labels = meta.owner_labels(self._cluster) | {meta.PART_OF: self._cluster}
            writes.create(self._kube, meta.resource("ConfigMap", self._name, labels, data=without_nulls(data)))

    def _event(self, reason: str, message: str, key: str) -> None:
        """One of the same name is not made twice. An account need not have the right."""
        about = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": self._kube.namespace, "name": self._name}
        event = meta.resource(
            "Event",
            f"{self._cluster}-mongodb.{key}.{reason.lower()}",
            meta.owner_labels(self._cluster),
            involvedObject=about,
            reason=reason,
            message=message,
            type="Warning" if reason == "Failed" else "Normal",
            source={"component": MANAGER},
            firstTimestamp=self._now(),
            lastTimestamp=self._now(),
            count=1,
        )
        with suppress(Failure):
            self._executor.aside("leave an Event", lambda: writes.create(self._kube, event))

    def _write(self, write: Callable[[], None]) -> None:
        try:
            self._executor.aside("write the history", write)
        except Failure as failure:
            warning = f"This run is not in the history, ConfigMap {self._name}. {failure}"
            if isinstance(failure, ApiError | Refusal) and warning not in self._executor.task.warnings:
                self._executor.task.warnings.append(warning)

    def _now(self) -> str:
        return stamp(self._kube.now())
