"""The restore module: find and check the backup, and only then replace the data."""

from __future__ import annotations

from functools import partial

from ...._base import values
from ...._base.data import condition, digest, stamp
from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods
from ...._model.spec import Part
from ...._model.steps import Step, Wait
from ...._model.unfinished import DataRestore
from ...._mongodb import inspect, replset
from ...accounts.run.users import keep_users
from ...members.plan.survey import Request
from ...members.run.supervisor import Supervisor
from ...sharding.run.shards import pause_balancer, resume_balancer
from ..plan.backups import check_store, plan_suspension, require_agents, require_deployed
from ..plan.catalog import Entry, renamed_replsets
from ..plan.restore import DropDatabase, ReplaceData, plan_restore_end, plan_restored, plan_routers_stop
from ..plan.store import RunJob, place_of
from ..spec.restore import parse_restore
from .backups import keep_schedules
from .drivers import driver_of
from .jobs import Jobs
from .restore_check import checked_entry, known_entry
from .running import await_every_job


def restore(run: ClusterRun) -> None:
    run.require_running()
    restorer = Restorer(run)
    if not run.task.check_mode:
        consequence = "a restore replaces all the data, and clients must be stopped first."
        values.require_confirmation(run.task.options["confirm"], run.cluster.name, consequence)
    run.forecast(restorer.forecast)
    if not run.task.check_mode:
        restorer.restore()


class Restorer:
    def __init__(self, run: ClusterRun) -> None:
        objects, cluster = run.look(), run.cluster
        self._run, self._routers = run, cluster.components_of(Part.MONGOS)
        self._backup = backup = require_deployed(objects, cluster, run.record(objects))
        self._request = request = parse_restore(cluster, backup, run.task.options)
        self._driver, self._jobs = driver_of(run, backup), Jobs(run, backup)
        self._place = place_of(request.source or backup.store)
        self._fingerprint = digest([request.name, str(request.time), self._place])
        check_store(objects, request.source or backup.store)
        require_agents(objects, cluster)

    def forecast(self, objects: Objects) -> list[Step]:
        run, resumed = self._run, self._run.record(objects).restoring
        entry = None if resumed and not run.task.check_mode else known_entry(run, self._backup, self._request)
        name = run.task.result["backup"] = entry.name if entry else self._request.name
        # A killed restore may have stopped the routers, through which the databases are listed.
        databases = "all that there are" if resumed else ", ".join(self._databases()) if run.task.check_mode else ""
        return [
            RunJob(f"check that the backup in {self._place} is whole", ("verify", name or "")),
            DropDatabase(f"drop the databases: {databases or 'there are none'}", databases, irreversible=True),
            *plan_routers_stop(objects, run.cluster),
            self._replacement(f"backup {name}" if name else "the latest backup", []),
        ]

    def restore(self) -> None:
        run, earlier = self._run, self._earlier()
        entry = None if earlier else self._check()
        try:
            if entry:
                self._replace(entry)
            elif earlier:
                run.task.result["backup"] = earlier.backup
                text = f"go on with the restore of backup {earlier.backup}, which an earlier run began"
                run.do(RunJob(text, ("restore", earlier.backup)), lambda: self._jobs.follow(earlier.job))
        except Failure as failure:
            raise Failure(f"{failure}\nThe data may be partial, and backups are suspended. Restore again.") from failure
        self._finish()

    def _earlier(self) -> DataRestore | None:
        """That of a killed run which was asked for the same, if its Job has not failed."""
        noted = self._run.record().find(DataRestore)
        if noted is None or noted.request != self._fingerprint:
            return None
        live = self._run.kube.get("Job", noted.job)
        return None if live is None or condition(live, "Failed") or live["status"].get("failed") else noted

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

    def _replace(self, entry: Entry) -> None:
        run, job = self._run, self._jobs.new_name("restore")
        run.task.result["backup"] = entry.name
        self._end()  # Of an earlier restore, if its Job completed after its run was killed.
        begun = DataRestore("replacing", self._fingerprint, job, entry.name)
        run.converge(lambda objects: run.record(objects).enter("record that a restore has begun", begun))
        keep_users(run)
        self._start_routers()
        pause_balancer(run, insist=True)
        # Neither engine drops a collection that is newer than the backup.
        for name in self._databases():
            run.do(DropDatabase(f"drop database {name}", name, irreversible=True), partial(self._drop, name))
        run.converge(lambda objects: plan_routers_stop(objects, run.cluster), self._stop_routers)
        step = self._replacement(f"backup {entry.name}", ["restore", *self._arguments(entry)])

        def replace_data() -> None:
            self._driver.start_restore(self._backup, self._request, job, list(step.arguments))
            self._jobs.follow(job)

        run.do(step, replace_data)

    def _finish(self) -> None:
        run = self._run
        run.converge(lambda objects: plan_restored(run.record(objects)))
        keep_users(run)
        self._start_routers()
        resume_balancer(run)
        self._driver.after_restore(self._backup, self._request)
        keep_schedules(run, every_agent=False)
        self._end()

    def _end(self) -> None:
        self._run.converge(lambda objects: plan_restore_end(objects, self._run.record(objects)))

    def _replacement(self, what: str, arguments: list[str]) -> ReplaceData:
        moment = f", and replay its oplog to {stamp(self._request.time)}" if self._request.time else ""
        return ReplaceData(f"replace all data and users with {what}{moment}", tuple(arguments), irreversible=True)

    def _arguments(self, entry: Entry) -> list[str]:
        renamed = renamed_replsets(entry, [component.name for component in self._run.cluster.replsets])
        mapping = [f"--replset-remapping={ours}={theirs}" for ours, theirs in renamed.items()]
        if moment := self._request.time:
            return [f"--time={int(moment.timestamp())},0", f"--base-snapshot={entry.name}", *mapping]
        return [entry.name, *mapping]

    def _databases(self) -> list[str]:
        return self._run.persist(lambda: inspect.databases(self._run.servers.entrance(self._run.look())))

    def _drop(self, database: str) -> None:
        replset.drop_database(self._run.servers.entrance(self._run.look()), database, self._run.timeout)

    def _start_routers(self) -> None:
        Supervisor(self._run, self._routers, Request(rolls=False)).supervise()

    def _stop_routers(self, step: Step) -> None:
        run = self._run
        if isinstance(step, Wait):
            run.wait(
                lambda: ", ".join(component_pods(run.look(), run.cluster, self._routers[0])), "the routers to stop"
            )
        else:
            run.write(step)
