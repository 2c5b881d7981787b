"""Starts a throwaway cluster, gives it orders, and removes it."""

from __future__ import annotations

import itertools
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from ...._base.data import Json, label, name_of
from ...._base.errors import Failure, Transient
from ...._base.quantity import duration
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._engine.diagnosis import claim_warnings, explain_pod, is_never_provisioned, last_words, warnings_about
from ...._kubernetes.routes import PortForward
from ...._kubernetes.streams import execute
from ...._kubernetes.tunnel import Tunnel
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects, remove
from ...._model.spec import Backup, Store
from ...._model.steps import Step
from ...._mongodb import contents, sharding
from ...._mongodb.server import Login, Server
from ..manifests.agent import AGENT_CONTAINER
from ..manifests.scripts import SCRIPTS_DIR
from ..manifests.throwaway import KEEPER, ROUTER_PORT, THROWAWAY_USER, ports, throwaway_files, throwaway_job
from ..plan.restore import UseThrowaway, without_entries
from .gauges import Gauge, data_in, news, restore_gauge
from .jobs import Jobs, marked

_ATTEND_SECONDS = 15
_JOB = ("bash", f"{SCRIPTS_DIR}/job.sh")
_IDLE_BYTES = 100_000  # A second's worth of what an agent reads while it only keeps in touch is far less.
_ADVICE = "mongodb_backup.throwaway sets its size, class and resources."


class Throwaway:
    def __init__(self, run: ClusterRun, backup: Backup, name: str, closer: ExitStack) -> None:
        self.name, self.members = name, dict[str, Server]()
        self._run, self._backup, self._closer = run, backup, closer
        self._key, self._pod, self._orders = secrets.token_hex(24), "", itertools.count()

    @property
    def home(self) -> Server:
        return self.members[self._run.cluster.home.name]

    def start(self, task: str, store: Store, files: dict[str, str], copies: bool) -> None:
        run = self._run
        wanted = throwaway_job(run.look(), run.cluster, self._backup, self.name, task, store, copies)
        Jobs(run, self._backup).create(wanted, throwaway_files(self._backup, self._key) | files)
        stopped = threading.Event()
        self._closer.callback(stopped.set)
        threading.Thread(target=self._attend, args=(stopped,), daemon=True).start()
        run.wait(self._not_running, "the throwaway cluster to start", self._why_pending)
        for name, port in ports(run.cluster).items():
            self.members[name] = self._connect(port, Login("__system", "local", self._key, self.name))
            run.wait(partial(self._initiate, name, port), "the throwaway cluster to start")
        if run.cluster.sharded:
            router = self.router()
            for shard in run.cluster.shards:
                run.persist(sharding.add_shard, router, shard.set_name, [f"localhost:{ports(run.cluster)[shard.name]}"])

    def router(self) -> Server:
        return self._connect(ROUTER_PORT, Login(THROWAWAY_USER, "admin", self._key, self.name))

    def run(
        self,
        *arguments: str,
    ) -> list[str]:
        """A function of the engine's script, as a Job would run it."""
        return self.order(AGENT_CONTAINER, [*_JOB, *arguments])

    def restore(self, arguments: list[str], size: int) -> None:
        """`size` is that of the data, if it is known. On a file that it cannot read, PBM neither fails nor goes on."""
        run, quiet = self._run, Deadline(self._run.timeout)
        before: tuple[list[int | None], int, float] = ([], 0, 0)

        shards = [self.members[component.name] for component in run.cluster.shards]
        gauge = restore_gauge(data_in(lambda: shards), size)

        def watch(output: str) -> str:
            nonlocal before
            work = [run.persist(contents.work_done, member) for member in self.members.values()]
            read, *warnings = run.persist(self._keeper, AGENT_CONTAINER, "activity").splitlines()
            if None in work or work != before[0] or int(read) - before[1] > _IDLE_BYTES * (quiet.elapsed - before[2]):
                quiet.extend()
            before = (work, int(read), quiet.elapsed)
            if quiet.expired:
                stalled = f"The restore in throwaway cluster {self.name} has stood still for {quiet.seconds} s."
                raise Failure("\n  ".join([f"{stalled} A file of the backup is probably damaged.", *warnings]))
            return gauge(output)

        self.order(AGENT_CONTAINER, [*_JOB, "restore", *arguments], watch)

    def order(self, container: str, command: list[str], gauge: Gauge | None = None) -> list[str]:
        run, number, deadline = self._run, str(next(self._orders)), Deadline(self._backup.timeout)
        run.persist(self._keeper, container, "order", number, *command)
        while True:
            status, _newline, output = run.persist(self._keeper, container, "report", number).partition("\n")
            if status == "0":
                return marked(output, "result: ")
            if status or deadline.expired:
                self._require_alive()
                ending = "failed" if status else "ran past mongodb_backup.timeout"
                raise Failure(
                    "\n  ".join(
                        [f"The work in throwaway cluster {self.name} {ending}.", *last_words(without_entries(output))]
                    )
                )
            if deadline.news_is_due():
                self._require_alive()
                run.say(f"it has taken {duration(deadline.elapsed)}: {news(gauge, output) or 'it is working'}")
            deadline.pause()

    def _keeper(self, container: str, *arguments: str) -> str:
        try:
            return execute(self._run.kube, self._pod, container, [*KEEPER, *arguments])
        except Transient:
            self._require_alive()
            raise

    def _attend(self, stopped: threading.Event) -> None:
        while not stopped.wait(_ATTEND_SECONDS):
            with suppress(Failure):  # The next order finds out for itself.
                self._run.aside("attend", partial(execute, self._run.kube, self._pod, "mongod-0", [*KEEPER, "attend"]))

    def _live_pod(self) -> Json | None:
        return next(iter(self._run.kube.select("Pod", {"batch.kubernetes.io/job-name": self.name})), None)

    def _require_alive(self) -> Json | None:
        pod = self._live_pod()
        if self._pod and pod is None:
            raise Failure(f"The pod of throwaway cluster {self.name} is gone.")
        if pod and (pods.is_failing(pod) or any("terminated" in item["state"] for item in pods.statuses(pod))):
            lines = [f"Throwaway cluster {self.name} broke down. {pods.situation(pod)}".strip()]
            raise Failure("\n".join([*lines, *explain_pod(self._run.kube, pod), _ADVICE]))
        return pod

    def _not_running(self) -> str:
        if (pod := self._require_alive()) is None:
            return "it has no pod"
        self._pod = name_of(pod)
        if is_never_provisioned(self._run.kube, pod, ""):
            raise Failure(f"Throwaway cluster {self.name} cannot start.\n{self._why_pending()}")
        running = [item for item in pods.statuses(pod) if "running" in item["state"]]
        return "" if len(running) == len(pod["spec"]["containers"]) else pods.situation(pod) or "it is Pending"

    def _why_pending(self) -> str:
        kube, pod = self._run.kube, self._live_pod()
        return "\n".join(
            [*claim_warnings(kube, pod), *warnings_about(kube, pod or kube.get("Job", self.name)), _ADVICE]
        )

    def _connect(self, port: int, login: Login) -> Server:
        """Once it listens."""

        def attempt() -> Server:
            self._require_alive()
            with ExitStack() as opened:
                tunnel = opened.enter_context(closing(Tunnel(PortForward(self._run.kube, self._pod, port), None, "")))
                server = opened.enter_context(closing(Server(self._pod, tunnel.port, login)))
                server.run({"ping": 1}, seconds=2)
                self._closer.push(opened.pop_all())
            return server

        return self._run.persist(attempt)

    def _initiate(self, name: str, port: int) -> str:
        """What is still to come."""
        self._require_alive()
        member, cluster = self.members[name], self._run.cluster
        if "setName" not in (hello := member.run({"hello": 1})):
            config: Json = {
                "_id": cluster.component(name).set_name,
                "members": [{"_id": 0, "host": f"localhost:{port}"}],
            }
            config |= {"configsvr": True} if cluster.sharded and name == cluster.home.name else {}
            member.run({"replSetInitiate": config}, seconds=60)
        if not hello["isWritablePrimary"]:
            return f"{name} has no primary"
        contents.waive_reserve(member)
        if not member.find("admin", "system.users", {"user": THROWAWAY_USER}):
            member.run({"createUser": THROWAWAY_USER, "pwd": self._key, "roles": ["__system"]}, seconds=30)
        return ""


@contextmanager
def throwaway_cluster(
    run: ClusterRun, backup: Backup, task: str, store: Store, files: dict[str, str], copies: bool = False
) -> Iterator[Throwaway]:
    remove_throwaways(run, task)
    try:
        with ExitStack() as closer:
            made = Throwaway(run, backup, Jobs(run, backup).new_name(task), closer)
            run.do(
                UseThrowaway(f"start the throwaway cluster {made.name}"), lambda: made.start(task, store, files, copies)
            )
            yield made
    except Failure:
        with suppress(Failure):  # It goes by itself then, and the first failure is the one to tell.
            remove_throwaways(run, task)
        raise
    remove_throwaways(run, task)


def remove_throwaways(run: ClusterRun, task: str) -> None:
    """Also one that a killed run left, which may still be writing to the cluster."""

    def ours(objects: Objects, kind: str) -> list[Json]:
        found = objects.select(kind, meta.owner_labels(run.cluster.name))
        return [live for live in found if label(live, meta.TASK) == task]

    def plan(objects: Objects) -> list[Step]:
        return [step for job in ours(objects, "Job") for step in remove(job, "its throwaway cluster has served")]

    def remaining() -> str:
        objects = run.look()
        return ", ".join(map(name_of, ours(objects, "Pod") + ours(objects, "PersistentVolumeClaim")))

    run.converge(plan)
    run.wait(remaining, "the throwaway cluster to go")
