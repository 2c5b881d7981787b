"""The restore module: find and check the backup, and only then replace the data."""

from __future__ import annotations

from ...._base import values
from ...._base.data import condition, digest, stamp
from ...._base.errors import Failure
from ...._base.task import Task
from ...._engine.cluster_run import ClusterRun, cluster_run
from ...._engine.waiting import wait_until_clear
from ...._model import rights
from ...._model.kubernetes.pods import component_pods
from ...._model.record import NotedRestore, read_record
from ...._model.spec import Part
from ...._model.steps import Patch
from ...._mongodb import inspect, replset
from ...._mongodb.server import Server
from ...accounts.run.users import keep_users
from ...members.plan.survey import Request
from ...members.run.supervisor import Supervisor
from ...sharding.run.shards import set_balancer
from ..plan.backups import (
    check_store,
    place_of,
    plan_restore_end,
    plan_restored,
    plan_suspension,
    require_agents,
    require_deployed,
)
from ..plan.catalog import Entry, renamed_replsets
from ..spec.restore import parse_restore
from .backups import configure, home_primary, keep_schedules, take_backup
from .jobs import Jobs
from .restore_check import checked_entry, known_entry
from .running import await_every_job


def restore(task: Task) -> None:
    with cluster_run(task) as run:
        run.require_running()
        restorer = Restorer(run)
        if task.check_mode:
            restorer.describe()
        else:
            values.require_confirmation(
                task.options["confirm"],
                run.cluster.name,
                "a restore replaces all the data, and clients must be stopped first.",
            )
            restorer.restore()


class Restorer:
    def __init__(self, run: ClusterRun) -> None:
        objects, cluster = run.look(), run.cluster
        self._run, self._routers = run, cluster.components_of(Part.MONGOS)
        self._backup = backup = require_deployed(objects, cluster, read_record(objects, cluster))
        self._request = request = parse_restore(cluster, backup, run.task.options)
        self._jobs, self._place = Jobs(run, backup), place_of(request.source or backup.store)
        self._fingerprint = digest([request.name, str(request.time), self._place])
        check_store(objects, request.source or backup.store)
        require_agents(objects, cluster)

    def describe(self) -> None:
        entry = known_entry(self._run, self._backup, self._request)
        name = self._run.task.result["backup"] = entry.name if entry else self._request.name
        self._run.do(f"check that the backup in {self._place} is whole")
        self._run.do(f"drop the databases: {', '.join(self._databases()) or 'there are none'}")
        self._run.do(self._text(f"backup {name}" if name else "the latest backup"))

    def restore(self) -> None:
        run = self._run
        if not read_record(run.look(), run.cluster).restoring:
            known_entry(run, self._backup, self._request)
        run.hold_lock([*rights.JOBS, *rights.on("CronJob StatefulSet", "patch")])
        earlier = self._earlier_job()
        job, entry = (earlier, None) if earlier else (self._jobs.new_name("restore"), self._check())
        try:
            if entry:
                self._begin(job, entry)
            self._jobs.follow(job)
        except Failure as failure:
            raise Failure(f"{failure}\nThe data may be partial, and backups are suspended. Restore again.") from failure
        self._finish()

    def _earlier_job(self) -> str | None:
        """That of a killed run which was asked for the same."""
        run = self._run
        noted = read_record(run.look(), run.cluster).unfinished_restore
        if noted is None or noted.request != self._fingerprint:
            return None
        live = run.kube.get("Job", noted.job)
        if live is None or condition(live, "Failed") or live["status"].get("failed"):
            return None
        run.task.result["backup"] = noted.backup
        run.do(f"go on with the restore of backup {noted.backup}, which an earlier run began")
        return noted.job

    def _check(self) -> Entry:
        run = self._run
        try:
            run.converge(lambda objects: plan_suspension(objects, run.cluster))
            await_every_job(run)
            return checked_entry(run, self._backup, self._request)
        except Failure as failure:
            try:
                keep_schedules(run, every_agent=False)
            except Failure:
                raise Failure(f"{failure}\nNo data was touched. Backups are suspended until the next deploy.") from None
            raise Failure(f"{failure}\nNo data was touched.") from failure

    def _begin(self, job: str, entry: Entry) -> None:
        run = self._run
        run.task.result["backup"] = entry.name
        self._end()  # Of an earlier restore, if its Job completed after its run was killed.
        begun = {"restore": str(NotedRestore(self._fingerprint, job, entry.name))}
        run.converge(lambda objects: read_record(objects, run.cluster).ensure("record that a restore has begun", begun))
        keep_users(run)
        self._start_routers()
        set_balancer(run, paused=True, insist=True)
        # Neither engine drops a collection that is newer than the backup.
        for name in self._databases():
            run.do(f"drop database {name}", run.persist, self._drop, name)
        self._stop_routers()
        source = None if self._backup.uses_pbm else self._request.source
        run.do(self._text(f"backup {entry.name}"), self._jobs.start, job, ["restore", *self._arguments(entry)], source)

    def _finish(self) -> None:
        run, backup = self._run, self._backup
        run.converge(lambda objects: plan_restored(read_record(objects, run.cluster)))
        keep_users(run)
        self._start_routers()
        set_balancer(run, paused=False)
        if backup.pitr_seconds:
            if self._request.source:
                run.do(f"point PBM at {place_of(backup.store)} again", configure, run, backup, False)
            run.do("take a backup, which point-in-time recovery starts from again", take_backup, run, backup)
        keep_schedules(run, every_agent=False)
        self._end()

    def _end(self) -> None:
        run = self._run
        run.converge(lambda objects: plan_restore_end(objects, read_record(objects, run.cluster)))

    def _text(self, what: str) -> str:
        moment = f", and replay its oplog to {stamp(self._request.time)}" if self._request.time else ""
        return f"replace all data and users with {what}{moment}"

    def _arguments(self, entry: Entry) -> list[str]:
        renamed = renamed_replsets(entry, [component.name for component in self._run.cluster.replsets])
        mapping = [f"--replset-remapping={ours}={theirs}" for ours, theirs in renamed.items()]
        if moment := self._request.time:
            return [f"--time={int(moment.timestamp())},0", f"--base-snapshot={entry.name}", *mapping]
        return [entry.name, *mapping]

    def _databases(self) -> list[str]:
        return self._run.persist(lambda: inspect.databases(self._entrance()))

    def _drop(self, database: str) -> None:
        entrance = self._entrance()
        self._run.require_lock()  # Finding it may have outlasted the lease.
        replset.drop_database(entrance, database, self._run.timeout)

    def _entrance(self) -> Server:
        return self._run.servers.router(self._run.look()) if self._routers else home_primary(self._run)

    def _start_routers(self) -> None:
        Supervisor(self._run, self._routers, Request(rolls=False)).supervise()

    def _stop_routers(self) -> None:
        """They would go on routing by what they knew before."""
        run = self._run
        if self._routers:
            component = self._routers[0]
            stop = Patch(f"stop {component.service}", "StatefulSet", component.service, {"spec": {"replicas": 0}})
            run.carry_out(stop, run.write_through)
            wait_until_clear(
                run, lambda: ", ".join(component_pods(run.look(), run.cluster, component)), "the routers to stop"
            )
