"""A run on one cluster: its spec as recorded, its servers, and its lock."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from .._base.data import Json
from .._base.errors import Failure, InputError, LockTaken, LookAgain, Refusal, Transient, WindowClosed
from .._base.task import Task
from .._kubernetes.client import ApiError
from .._kubernetes.lock import Lock
from .._kubernetes.permissions import lacking
from .._model import rights
from .._model.cluster import Cluster, no_such_cluster
from .._model.kubernetes.objects import Objects
from .._model.kubernetes.pods import component_statefulsets, is_ready, situation
from .._model.plan import disturbs
from .._model.record import Record, read_record, require_clear
from .._model.steps import Step, Write, changes
from .._model.unfinished import Activity
from .._model.windows import is_closed
from .._mongodb.servers import Servers
from .deadlines import Deadline
from .executor import Bounds
from .run import Planner, Run
from .trail import Trail

# In the lock of a deploy that was planned within the window, and the fact by which a module tells the role of its end.
IN_WINDOW, WINDOW_CLOSED = "in_window", "operatorless_window_closed"
_PATIENCE_SECONDS = 10
_UNCHECKED = "did not answer, so its certificate and settings were not checked. Run deploy again once it answers."


class ClusterRun(Run):
    def __init__(
        self,
        task: Task,
        asked: Cluster,
        settle: Callable[[Objects], Cluster],
        activity: Activity | None,
        await_backups: Callable[[ClusterRun], bool],
    ) -> None:
        """`settle` adds to what was `asked` what the live cluster has settled on."""
        deploys = activity is Activity.DEPLOY or IN_WINDOW in (task.options.get("lock") or {})
        bounds = Bounds(asked.name, True, asked.limits.allow_disruption, asked.limits.windows if deploys else ())
        super().__init__(task, asked.namespace, bounds, asked.limits.timeout)
        self.cluster, self._settle, self._activity = asked, settle, activity
        self._patience: Deadline | None = None
        self.await_backups = partial(await_backups, self)
        if asked.limits.plan_id and self.bounds.approved is None and activity not in (None, Activity.DEPLOY):
            task.warnings.append("mongodb_plan_id binds only deploy, apply and atlas, so it has no effect on this run.")
        with self.naming_rights(), self.noting_refusals():
            self.read_cluster()
        self.servers = Servers(self.kube, self.cluster)

    def read_cluster(self) -> None:
        self.cluster = self._settle(objects := self.look())
        if self._activity:
            require_clear(objects, self.cluster, self._activity)

    def record(self, objects: Objects | None = None) -> Record:
        return read_record(objects or self.look(), self.cluster)

    def now(self) -> datetime:
        return self.kube.now()

    def is_outside_window(self) -> bool:
        return bool(self.bounds.windows) and is_closed(self.bounds.windows, self.now())

    @contextmanager
    def naming_rights(self) -> Iterator[None]:
        """So that nobody has to find out what a Role lacks one run at a time."""
        try:
            yield
        except ApiError as error:
            if not error.is_unauthorised:
                raise
            usual = rights.to_deploy(self.cluster) if self._activity else rights.WATCHING
            raise Failure(f"{error}. {lacking(self.kube, usual)}".strip()) from error

    @contextmanager
    def noting_refusals(self) -> Iterator[None]:
        """Before any lock is taken, in the entry that an earlier module of the play may have ended as a success."""
        try:
            yield
        except (InputError, Refusal) as refusal:
            if self._activity and not self.lock and not self.task.check_mode:
                Trail(self, self.kube, self.cluster.name, Lock(self.kube, self.cluster.lock)).end(str(refusal))
            raise

    def require_rights(self, needed: list[Write]) -> None:
        super().require_rights([*needed, *rights.lock(self.cluster)])

    def require_running(self) -> None:
        """For work on a cluster that has been deployed."""
        cluster = self.cluster
        if cluster.paused:
            raise InputError("mongodb_paused", f"cluster {cluster.name} is paused. Set it to false, and deploy.")
        if not self.look().owned("StatefulSet", cluster.name):
            raise no_such_cluster(cluster.name, cluster.namespace)

    def require_servers(self) -> None:
        """For work that needs one to answer. The cluster may have been paused from another inventory."""
        self.require_running()
        home = self.cluster.home
        sizes = [live["spec"]["replicas"] for live in component_statefulsets(self.look(), self.cluster, home).values()]
        if sizes and not any(sizes) and not self.cluster.spans:
            raise Refusal(f"{home.service} is stopped. Run the deploy playbook first.")

    def forecast(self, plan: Planner, lock: bool = True) -> list[Step]:
        """For work whose steps are chosen one by one. The whole is vetted first, and once more under the lock.

        In check mode, it is the whole run.
        """
        steps: list[Step] = []

        def vetted(objects: Objects) -> list[Step]:
            steps[:] = plan(objects)
            if self.task.check_mode:
                return changes(steps) or steps
            self.vet(steps, objects)
            if lock:
                self._lock_for(steps)
            return []

        self.converge(vetted)
        return steps

    def ask_again(self, objects: Objects, silent: Iterable[str]) -> None:
        """For a planner that would leave these servers out. With one that is ready, a connection may have been cut.

        It ends in a warning and no failure, since a rollout may be about to mend that server.
        """
        ready = sorted({pod for pod in silent if is_ready(objects.get("Pod", pod))})
        self.task.warnings[:] = [text for text in self.task.warnings if not text.endswith(_UNCHECKED)]
        if not ready:
            self._patience = None
            return
        self._patience = self._patience or Deadline(min(_PATIENCE_SECONDS, self.timeout / 2))
        if not self._patience.expired:
            raise Transient(f"there is no answer from {', '.join(ready)}")
        self.task.warnings += [f"{pod} {_UNCHECKED}" for pod in ready]

    def await_stop(self, stopping: Callable[[Objects], dict[str, Json]], what: str) -> None:
        """A server that was only just starting misses its SIGTERM, and then lasts for its whole grace period."""

        def obstacle() -> str:
            return "; ".join(f"{name}: {situation(pod)}" for name, pod in stopping(self.look()).items())

        found = self.persist(lambda: stopping(self.look())).values()
        grace = max((pod["spec"].get("terminationGracePeriodSeconds", 0) for pod in found), default=0)
        self.wait(obstacle, what, lambda: "Look at their nodes.", self.timeout + grace)

    def note(self, **facts: object) -> None:
        """Writes to the record, as a part of a larger step."""
        for step in self.record().note("", **facts):
            self.persist(self.write, step)

    def make_way(self, steps: Sequence[Step]) -> None:
        if any(map(disturbs, steps)) and self.is_outside_window():
            raise WindowClosed
        self._lock_for(steps)
        if any(step.disturbs_backups for step in steps) and self.await_backups():
            raise LookAgain

    def _lock_for(self, steps: Sequence[Step]) -> None:
        """A module that was handed no lock takes its own, once it has something to write."""
        if self.lock is None and any(write.kind != "Namespace" for step in changes(steps) for write in step.writes):
            self.lock = self.own_lock = self.acquire_lock()
            self.lock.keep()
            before = self.cluster
            self.read_cluster()
            if self.cluster != before:
                self.servers.switch_to(self.cluster)
            self.servers.forget_secrets()
            raise LockTaken

    def acquire_lock(self) -> Lock:
        def create_namespace(step: Step) -> None:
            try:
                self.write(step)
            except ApiError as error:
                raise Failure(f"mongodb_namespace: {self.cluster.namespace} does not exist. {error}") from error

        self.converge(lambda _objects: self.namespace_steps(), create_namespace)
        lock = Lock(self.kube, self.cluster.lock)
        lock.acquire(self.cluster.name, self.timeout, self.say)
        return lock
