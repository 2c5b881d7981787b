"""Regains control of data whose Secrets are gone."""

from __future__ import annotations

from dataclasses import replace

from .._data import is_terminating
from .._errors import InputError
from .._manifests.secrets import KEYFILE_KEY, secret_value
from .._plan import rights
from .._plan.backups import plan_storage
from .._plan.certificates import mounted, until_servers
from .._plan.claims import claims_of
from .._plan.credentials import Asked, plan_credentials
from .._plan.identity import plan_record
from .._plan.monitoring import noting_exporters
from .._plan.objects import Objects, foresee, remove
from .._plan.passwords import plan_passwords
from .._plan.record import account_key, read_record
from .._plan.steps import Step, changes
from .._plan.survey import Request, unit_pods
from .._spec import values
from .._spec.accounts import is_standing
from .._spec.model import Part
from .cluster_run import ClusterRun
from .credentials import keep_credentials
from .members import Supervisor
from .users import keep_users
from .waiting import wait_until_clear


def recover_credentials(run: ClusterRun) -> None:
    cluster, objects = run.cluster, run.look()
    if not any(claims_of(objects, unit) for unit in cluster.units):
        raise InputError(
            "mongodb_name", f"there is no data of a cluster {cluster.name} in namespace {cluster.namespace}."
        )
    if run.task.check_mode:
        return run.converge(lambda objects: changes([*_plan_secrets(run, objects), *_plan_restart(run, objects)]))
    values.require_confirmation(
        run.task.options["confirm"], cluster.name, "clients lose every password that is replaced."
    )
    if not _plan_secrets(run, objects) and not read_record(objects, cluster).data.keys() & {"recovering", "recovered"}:
        return run.say("no Secret is missing")
    run.hold_lock(rights.for_steps([*_plan_secrets(run, objects), *_plan_restart(run, objects)]))
    run.converge(lambda objects: _plan_secrets(run, objects))
    run.reread_record()
    run.servers.forget_secrets()
    run.converge(lambda objects: _plan_restart(run, objects))
    # From here on deploy can finish the job, and only deploy can mend a member that does not start.
    run.converge(
        lambda objects: read_record(objects, cluster).ensure(
            "record that the Secrets are new", {"recovering": None, "recovered": "true"}
        )
    )
    if any(live["spec"]["replicas"] for live in objects.owned("StatefulSet", cluster.name)):
        _bring_back(run)
    else:
        run.say("run deploy to start the cluster with its new credentials")


def _needs_restart(run: ClusterRun, objects: Objects) -> bool:
    """Where the running servers cannot be reached, and could not reach one that restarted."""
    cluster = run.cluster
    keyless = not secret_value(objects.get("Secret", cluster.keyfile_secret), KEYFILE_KEY)
    blind = cluster.tls.enabled and not mounted(objects, cluster).trust
    return keyless or blind or read_record(objects, cluster).data.get("recovering") == "restart"


def _plan_secrets(run: ClusterRun, objects: Objects) -> list[Step]:
    cluster, restart = run.cluster, _needs_restart(run, objects)
    recorded = plan_record(objects, cluster)
    objects = foresee(objects, recorded)
    steps = until_servers(plan_credentials(objects, cluster, run.now(), {}, Asked(lost=True, restart=restart)))
    steps = steps if restart else noting_exporters(objects, cluster, steps)
    record = read_record(objects, cluster)
    # Only where the record has gone with the Secrets is the inventory the best word on which accounts are ours.
    forgotten = not record.set_id(cluster.home)
    ours = replace(
        cluster, users=tuple(user for user in cluster.users if forgotten or record.owns(user) or is_standing(user))
    )
    steps += plan_passwords(foresee(objects, steps), ours, lost=True) + plan_storage(objects, cluster, record)
    roles = {account_key(role): role.key for role in cluster.roles if forgotten and not role.absent}
    steps += record.ensure("record that the listed roles are ours", roles)
    note = record.ensure("record that a recovery has begun", {"recovering": "restart" if restart else "live"})
    return [*recorded, *note, *steps] if steps else recorded


def _plan_restart(run: ClusterRun, objects: Objects) -> list[Step]:
    """All at once, since members with different keys cannot form a set."""
    pods = [pod for unit in run.cluster.units for pod in unit_pods(objects, run.cluster, unit).values()]
    return [step for pod in pods if _needs_restart(run, objects) for step in remove(pod, "it has the lost credentials")]


def _bring_back(run: ClusterRun) -> None:
    cluster, request = run.cluster, Request(reshape=False, rolls=False)

    def stopping() -> str:
        objects = run.look()
        return ", ".join(
            name
            for unit in cluster.units
            for name, pod in unit_pods(objects, cluster, unit).items()
            if is_terminating(pod)
        )

    wait_until_clear(run, stopping, "the old pods to stop")
    for part in (Part.CONFIG_SERVER, Part.REPLSETS, Part.MONGOS):
        Supervisor(run, cluster.units_of(part), request).supervise()
    keep_users(run)
    keep_credentials(run, insist=True)
