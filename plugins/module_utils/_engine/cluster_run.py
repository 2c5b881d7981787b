"""A run on the cluster that the inventory describes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from .._base.data import Json
from .._base.errors import Failure, InputError
from .._base.task import Task
from .._cluster.plan.identity import as_recorded
from .._cluster.spec.cluster import parse_cluster
from .._kubernetes import writes
from .._kubernetes.client import ApiError
from .._kubernetes.lock import Lock
from .._kubernetes.permissions import lacking
from .._model import rights
from .._model.kubernetes import meta
from .._model.steps import Apply
from .._mongodb.servers import Servers
from .run import LookAgain, Run


class ClusterRun(Run):
    def __init__(self, task: Task, watching: bool = False) -> None:
        if task.options["spec"] is None:
            raise InputError("spec", "it is required where the inventory is not at hand.")
        asked = parse_cluster(task.options["spec"])
        super().__init__(task, asked.namespace, asked.name, asked.limits.timeout)
        self._asked, self._watching = asked, watching
        with self.naming_rights():
            self.cluster = as_recorded(self.look(), asked)
        self.servers = Servers(self.kube, self.cluster)
        self.own_lock: Lock | None = None

    @contextmanager
    def naming_rights(self) -> Iterator[None]:
        """So that nobody has to find out what a Role lacks one run at a time."""
        try:
            yield
        except ApiError as error:
            if not error.is_unauthorised:
                raise
            raise Failure(f"{error}. {lacking(self.kube, self._usual_rights())}".strip()) from error

    def _usual_rights(self) -> list[rights.Right]:
        return rights.WATCHING if self._watching else rights.to_deploy(self._asked)

    def require_rights(self, needed: list[rights.Right]) -> None:
        super().require_rights([*needed, *rights.lock(self.cluster)])

    def reread_record(self) -> None:
        self.cluster = as_recorded(self.look(), self._asked)

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.kube.now(), UTC)

    def require_running(self) -> None:
        """For work on a cluster that has been deployed."""
        cluster = self.cluster
        if cluster.paused:
            raise InputError("mongodb_paused", f"cluster {cluster.name} is paused. Set it to false, and deploy.")
        if not self.look().owned("StatefulSet", cluster.name):
            raise InputError("mongodb_name", f"there is no cluster {cluster.name} in namespace {cluster.namespace}.")

    def namespace_steps(self) -> list[Apply]:
        namespace = meta.resource("Namespace", self.cluster.namespace, {})
        return [] if self.namespace_exists() else [Apply(f"create Namespace {self.cluster.namespace}", namespace, None)]

    def note(self, data: Json) -> None:
        """Writes to the record, as a part of a larger step."""
        self.persist(writes.patch, self.kube, "ConfigMap", self.cluster.record, {"data": data})

    def take_lock(self) -> Lock:
        self.persist(self._create_namespace)  # Another cluster's run may be quicker.
        lock = Lock(self.kube, self.cluster.lock)
        lock.acquire(self.cluster.name, self.timeout, self.say)
        return lock

    def _create_namespace(self) -> None:
        for step in self.namespace_steps():
            self.say(step.text)
            try:
                self.write(step)
            except ApiError as error:
                raise Failure(f"mongodb_namespace: {self.cluster.namespace} does not exist. {error}") from error
            self.report(step)

    def hold_lock(self, needed: Iterable[rights.Right] = ()) -> None:
        """For work that is not planned afresh, and so takes the lock before it looks."""
        if not self.task.check_mode:
            self.require_rights([*needed, *rights.on("ConfigMap", "patch", self.cluster.record)])
            with suppress(LookAgain):
                self.require_lock()

    def require_lock(self) -> None:
        """A module that was handed no lock takes its own, once it has something to write."""
        if self.lock is None:
            self.lock = self.own_lock = self.take_lock()
            self.lock.keep()
            self.reread_record()
            self.servers.forget_secrets()
            raise LookAgain
        super().require_lock()


@contextmanager
def cluster_run(task: Task) -> Iterator[ClusterRun]:
    run = ClusterRun(task)
    try:
        with run.naming_rights(), run.holding_lock(), closing(run.servers):
            yield run
    finally:
        if run.own_lock:
            run.own_lock.release()
