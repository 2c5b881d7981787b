"""The rotation module: begins the rotations that are asked for, and finishes any that is under way."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial

from ...._base import values
from ...._base.data import name_of
from ...._base.errors import Failure, InputError, Refusal
from ...._engine.cluster_run import ClusterRun
from ...._model import rights
from ...._model.kubernetes.objects import Objects, foresee
from ...._model.kubernetes.pods import cluster_auth_mode
from ...._model.kubernetes.secrets import keys_of
from ...._model.reports import all_of
from ...._model.spec import User
from ...._model.steps import Step, Wait
from ...._model.unfinished import PasswordOverlap
from ...._mongodb.server import LoginRefused
from ...monitoring.run import restart_exporters
from ...revisions.plan import foresee_refresh, plan_refresh
from ...revisions.run import perform_revision
from ...sharding.run.rollout import restart_after
from ...sharding.run.shards import resume_balancer
from ..plan import keyfile
from ..plan.credentials import Asked, plan_credentials
from ..plan.overlap import overlapping_logins, plan_overlap
from ..plan.passwords import plan_new_passwords
from ..plan.rotation import (
    check_rotation,
    forecast_exporters,
    forecast_keyfile,
    plan_new_ca,
    plan_settling,
    stale_restarts,
)
from ..plan.users import AccountCommand
from .credentials import keep_credentials
from .users import account_steps, change, keep_users, read_accounts, tell_routers

_WHAT = ("passwords", "keyfile", "certificates", "ca")


def rotation(run: ClusterRun) -> None:
    options = run.task.options
    begin = set(values.words(values.choice(*_WHAT))(options["begin"] or [], "mongodb_rotate"))
    # A subject has commas of its own.
    whole = [user.name for user in run.cluster.users if user.name == str(options["users"]).strip()]
    names = whole[:1] or values.words(values.scalar_text)(options["users"] or [], "mongodb_rotate_users")
    if options["begin"] is not None and not begin:
        raise InputError("mongodb_rotate", f"say what to rotate: any of {', '.join(_WHAT)}.")
    if names and "passwords" not in begin:
        raise InputError("mongodb_rotate_users", "it has no effect unless mongodb_rotate has passwords.")
    overlap = values.integer(0, 86400)(options["overlap"] or 0, "mongodb_rotate_overlap")
    if overlap and "passwords" not in begin:
        raise InputError("mongodb_rotate_overlap", "it has no effect unless mongodb_rotate has passwords.")
    if "passwords" in begin:
        run.require_servers()
    else:
        run.require_running()
    if "certificates" in begin and (theirs := run.cluster.tls.secret_name):
        run.task.warnings.append(f"No new certificate is made, since it comes from Secret {theirs}. Renew it there.")
    earlier = run.record().find(PasswordOverlap) if overlap else None
    if earlier and (left := _seconds_left(run, earlier)) > 0:
        whose = ", ".join(earlier.users)
        run.task.warnings.append(f"The old logins of {whose} have {left:.0f} s left. This run waits for that first.")
    steps = run.forecast(lambda objects: _forecast(run, objects, begin, names, overlap))
    if (steps or run.lock) and not run.task.check_mode:
        if "certificates" in begin:
            run.require_rights(rights.EXEC)
        _rotate(run, begin, names, overlap)


def _forecast(run: ClusterRun, objects: Objects, begin: set[str], names: list[str], overlap: int) -> list[Step]:
    cluster, now = run.cluster, run.now()
    check_rotation(objects, cluster, begin)
    reports = run.servers.reports(objects, cluster.components)
    steps = plan_settling(objects, cluster) + (plan_new_ca(objects, cluster, now) if "ca" in begin else [])
    asked = Asked(certificate="certificates" in begin)
    steps += plan_credentials(foresee(objects, steps), cluster, now, all_of(reports), asked)
    steps += forecast_keyfile(objects, cluster, reports, now, "keyfile" in begin)
    if "passwords" in begin:
        upcoming = overlapping_logins(objects, cluster, names) if overlap else {}
        written = plan_new_passwords(objects, cluster, names, now, lambda user: user not in upcoming)
        steps += written + _password_commands(run, foresee(objects, written))
        steps += forecast_exporters(foresee(objects, written), cluster, reports, now)
        if upcoming:
            steps += _overlap_steps(run, upcoming, overlap, objects)
            steps.append(Wait(f"give clients {overlap} s to take up the new logins", ()))
            steps += [Step(f"drop the old login of {user.name}") for user in upcoming]
    return steps + foresee_refresh(objects, cluster.name, steps)


def _password_commands(run: ClusterRun, objects: Objects) -> list[Step]:
    """Whatever would stop them must show now, while the Secrets still hold the passwords that work."""
    steps = account_steps(run, objects)
    for step in steps:
        if not (step.routine or (isinstance(step, AccountCommand) and step.password_only)):
            raise Refusal(f"The users are not as the inventory says. Run deploy first, which will {step.text}.")
    return steps


def _rotate(run: ClusterRun, begin: set[str], names: list[str], overlap: int) -> None:
    """Passwords come last: a client that a restart cuts off logs in again with the one that it has."""
    run.converge(lambda objects: plan_settling(objects, run.cluster))
    run.read_cluster()
    if "ca" in begin:
        run.converge(lambda objects: plan_new_ca(objects, run.cluster, run.now()))
    keep_credentials(run, insist=True, asked=Asked(certificate="certificates" in begin))
    _rotate_keyfile(run, "keyfile" in begin)
    upcoming = overlapping_logins(run.look(), run.cluster, names) if overlap else {}
    if upcoming:
        _end_overlap(run)  # A killed run's, whose old logins are the next.
        run.converge(partial(_overlap_steps, run, upcoming, overlap), partial(change, run))
    if "passwords" in begin:
        exporting = run.cluster.connection_secret("monitor") if run.cluster.monitoring else None
        if exporting:
            _replace_passwords(run, names, lambda user: user.secret == exporting)
            restart_exporters(run)
        _replace_passwords(run, names, lambda user: user.secret != exporting and user not in upcoming)
        for pod in run.cluster.agent_pods:
            run.nudge(pod)
    if begin:
        run.converge(lambda objects: plan_refresh(objects, run.cluster.name), lambda step: perform_revision(run, step))
    if upcoming:
        _end_overlap(run)


def _overlap_steps(run: ClusterRun, upcoming: dict[User, User], seconds: int, objects: Objects) -> list[Step]:
    cluster = run.cluster
    present = read_accounts(cluster, cluster.home, run.servers.primary(objects, cluster.home))
    return plan_overlap(objects, cluster, upcoming, present, run.now(), seconds)


def _seconds_left(run: ClusterRun, overlap: PasswordOverlap) -> float:
    return (datetime.fromisoformat(overlap.phase) - run.now()).total_seconds()


def _end_overlap(run: ClusterRun) -> None:
    if overlap := run.record().find(PasswordOverlap):
        while (left := _seconds_left(run, overlap)) > 0:
            run.say(f"give clients {left:.0f} s to take up the new logins")
            time.sleep(min(left + 1, 300))
        keep_users(run)


def _replace_passwords(run: ClusterRun, names: list[str], among: Callable[[User], bool]) -> None:
    run.await_backups()
    tell_routers(run)  # These connections stay logged in while the managing user's password changes.
    run.converge(lambda objects: plan_new_passwords(objects, run.cluster, names, run.now(), among))
    keep_users(run)


def _rotate_keyfile(run: ClusterRun, begin: bool) -> None:
    cluster = run.cluster

    def advance(after: datetime | None) -> None:
        run.converge(lambda objects: keyfile.plan_phase(objects, cluster, run.now(), after))

    if begin:
        advance(None)
    while since := keyfile.changed_at(live := run.kube.get("Secret", cluster.keyfile_secret)):
        run.servers.forget_secrets()
        restart_after(run, since, lambda: stale_restarts(run.look(), cluster))
        if stale := keyfile.stale_pods(run.look(), cluster):
            raise Failure(f"{', '.join(map(name_of, stale))} did not restart with the new keyfile. Run deploy.")
        run.persist(_prove_key, run, keys_of(cluster, live)[-1])
        if len(keys_of(cluster, live)) == 1:
            resume_balancer(run)
        advance(since)


def _prove_key(run: ClusterRun, key: str) -> None:
    for component in run.cluster.replsets:
        for pod in run.servers.running(run.look(), component):
            if cluster_auth_mode(pod) == "x509":  # It accepts no key at all.
                continue
            try:
                run.servers.try_key(component, pod, key)
            except LoginRefused as error:
                raise Failure(f"{name_of(pod)} does not accept the new key. Restart it, and run again.") from error
