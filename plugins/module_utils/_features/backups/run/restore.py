"""The restore module: find and check the backup, and only then replace the data."""

from __future__ import annotations

from functools import partial

from ...._base import values
from ...._base.data import condition, digest
from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._model.component import Part
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods
from ...._model.spec import Backup
from ...._model.steps import Step, Wait
from ...._model.unfinished import DataRestore
from ...._mongodb import inspect, replset
from ...accounts.run.users import keep_users
from ...members.plan.external import require_alone
from ...members.plan.survey import Request
from ...members.run.supervisor import Supervisor
from ...sharding.run.shards import pause_balancer, resume_balancer
from ..manifests.throwaway import REHEARSAL
from ..plan.backups import check_store, plan_suspension, require_agents, require_deployed
from ..plan.contents import Contents, size_of
from ..plan.restore import (
    DropDatabase,
    UseThrowaway,
    plan_restore_end,
    plan_restored,
    plan_routers_stop,
    replacement,
    restore_arguments,
)
from ..plan.store import RunJob, place_of
from ..plan.way_back import how_to_return, needs_way_back, way_back_step
from ..spec.restore import Restore, parse_restore
from .backups import keep_schedules
from .drivers import driver_of
from .gauges import data_in, restore_gauge, shard_primaries
from .jobs import Jobs
from .logins import drop_copies, put_logins_back, set_logins_aside
from .restore_check import Checked, check, known_entry
from .restore_part import PartRestorer
from .room import await_room
from .running import await_every_job
from .throwaway import remove_throwaways
from .way_back import take_way_back


def restore(run: ClusterRun) -> None:
    run.require_servers()
    require_alone(run.cluster, "mongodb_restore_from", "a restore's checks")
    objects, cluster = run.look(), run.cluster
    backup = require_deployed(objects, cluster, record := run.record(objects))
    request = parse_restore(cluster, backup, run.task.options, record.ways_back)
    check_store(objects, request.source or backup.store)
    require_agents(objects, cluster)
    restorer = (PartRestorer if request.moves else Restorer)(run, backup, request)
    run.task.result["way_back"] = None
    if not run.task.check_mode:
        values.require_confirmation(run.task.options["confirm"], cluster.name, restorer.consequence)
    run.forecast(restorer.forecast)
    if not run.task.check_mode:
        restorer.restore()


class Restorer:
    consequence = "a restore replaces all the data, and clients must be stopped first."

    def __init__(self, run: ClusterRun, backup: Backup, request: Restore) -> None:
        self._run, self._backup, self._request = run, backup, request
        self._routers = run.cluster.components_of(Part.MONGOS)
        self._driver, self._jobs = driver_of(run, backup), Jobs(run, backup)
        self._place = place_of(request.source or backup.store)
        self._fingerprint = digest([request.name, str(request.time), self._place, *["own users"] * (not request.users)])

    def forecast(self, objects: Objects) -> list[Step]:
        run, request, resumed = self._run, self._request, self._run.record(objects).restoring
        entry = None if resumed and not run.task.check_mode else known_entry(run, self._backup, request)
        name = run.task.result["backup"] = entry.name if entry else request.name
        # A killed restore may have stopped the routers, through which the databases are listed.
        databases = "all that there are" if resumed or not run.task.check_mode else ", ".join(self._databases())
        rehearsal = UseThrowaway("rehearse in a throwaway cluster, unless checksums and recorded sizes vouch for it")
        return [
            RunJob(f"check that the backup in {self._place} is whole, and fits", ("verify", name or "")),
            *([] if "rehearsal" in request.skip else [rehearsal]),
            *([way_back_step(self._backup)] if needs_way_back(run.record(objects), request) else []),
            DropDatabase(f"drop the databases: {databases or 'there are none'}", databases, irreversible=True),
            *plan_routers_stop(objects, run.cluster),
            replacement(name, request, [], None, run.cluster),
        ]

    def restore(self) -> None:
        run, earlier = self._run, self._earlier()
        prepared = None if earlier else self._prepare()
        try:
            if prepared:
                self._replace(*prepared)
            elif earlier:
                run.task.result |= {"backup": earlier.backup, "way_back": earlier.way_back or None}
                text = f"go on with the restore of backup {earlier.backup}, which an earlier run began"
                run.do(RunJob(text, ("restore", earlier.backup)), lambda: self._follow(earlier.job, None))
        except Failure as failure:
            advice = how_to_return(run.task.result["way_back"] or "")
            raise Failure(
                f"{failure}\nThe data may be partial, and backups are suspended. Restore again.{advice}"
            ) from failure
        self._finish()

    def _earlier(self) -> DataRestore | None:
        """That of a killed run which was asked for the same, if its Job has not failed."""
        noted = self._run.record().find(DataRestore)
        if noted is None or noted.request != self._fingerprint:
            return None
        live = self._run.kube.get("Job", noted.job)
        return None if live is None or condition(live, "Failed") or live["status"].get("failed") else noted

    def _prepare(self) -> tuple[Checked, str]:
        """The backup, and the way back."""
        run = self._run
        try:
            run.converge(lambda objects: plan_suspension(objects, run.cluster))
            remove_throwaways(run, REHEARSAL)
            await_every_job(run)
            checked = check(run, self._backup, self._request)
            if run.record().find(DataRestore):
                self._end()  # If its Job completed after its run was killed.
                keep_users(run)
            if needs_way_back(run.record(), self._request):
                return checked, take_way_back(run, self._backup, self._request)
            return checked, unfinished.way_back if (unfinished := run.record().restoring) else ""
        except Failure as failure:
            try:
                keep_schedules(run, every_agent=False)
            except Failure:
                raise Failure(f"{failure}\nNo data was touched. Backups are suspended until the next deploy.") from None
            raise Failure(f"{failure}\nNo data was touched.") from failure

    def _replace(self, checked: Checked, way_back: str) -> None:
        run, request, entry, job = self._run, self._request, checked.entry, self._jobs.new_name("restore")
        run.task.result["way_back"] = way_back or None
        unfinished = run.record().restoring
        if unfinished and not (unfinished.kept_users or request.users):
            run.task.warnings.append("The unfinished restore may have replaced the users that this one keeps.")
        kept = "" if request.users else (unfinished and unfinished.kept_users) or set_logins_aside(run)
        begun = DataRestore("replacing", self._fingerprint, job, entry.name, way_back, kept)
        run.converge(lambda objects: run.record(objects).enter("record that a restore has begun", begun))
        keep_users(run)
        self._start_routers()
        pause_balancer(run, insist=True)
        # Neither engine drops a collection that is newer than the backup.
        for name in self._databases():
            run.do(DropDatabase(f"drop database {name}", name, irreversible=True), partial(self._drop, name))
        await_room(run, checked.loads)
        run.converge(lambda objects: plan_routers_stop(objects, run.cluster), self._stop_routers)
        arguments = restore_arguments(run.cluster, entry, request, checked.contents)
        step = replacement(entry.name, request, arguments, checked.contents, run.cluster)

        def replace_data() -> None:
            self._driver.start_restore(self._backup, self._request, job, list(step.arguments))
            self._follow(job, checked.contents)

        run.do(step, replace_data)

    def _follow(self, job: str, contents: Contents | None) -> None:
        self._jobs.follow(job, restore_gauge(data_in(partial(shard_primaries, self._run)), size_of(contents)))

    def _finish(self) -> None:
        run = self._run
        if (unfinished := run.record().restoring) and unfinished.kept_users:
            put_logins_back(run, unfinished.kept_users)
        run.converge(lambda objects: plan_restored(run.record(objects)))
        drop_copies(run)
        keep_users(run)
        self._start_routers()
        resume_balancer(run)
        self._driver.after_restore(self._backup, self._request)
        keep_schedules(run, every_agent=False)
        self._end()

    def _end(self) -> None:
        self._run.converge(lambda objects: plan_restore_end(objects, self._run.record(objects)))

    def _databases(self) -> list[str]:
        return self._run.persist(lambda: inspect.databases(self._run.servers.entrance(self._run.look())))

    def _drop(self, database: str) -> None:
        replset.drop_database(self._run.servers.entrance(self._run.look()), database, self._run.timeout)

    def _start_routers(self) -> None:
        Supervisor(self._run, self._routers, Request(rolls=False)).supervise()

    def _stop_routers(self, step: Step) -> None:
        run = self._run
        if isinstance(step, Wait):
            run.await_stop(lambda seen: component_pods(seen, run.cluster, self._routers[0]), "the routers to stop")
        else:
            run.write(step)
