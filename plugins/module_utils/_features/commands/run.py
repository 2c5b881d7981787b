"""The command module."""

from __future__ import annotations

from ..._base import values
from ..._base.data import Json
from ..._base.errors import Failure, InputError, Transient
from ..._engine.cluster_run import ClusterRun
from ..._mongodb.server import CommandError, Server
from .plan import RunCommand, as_result, has_changed, possible_effect
from .spec import Command

_MOST_DOCUMENTS = 10_000
_COMMAND_NOT_FOUND = 59


def run_command(run: ClusterRun, command: Command) -> None:
    run.require_servers()
    if command.only_reads:
        run.persist(lambda: _send(run, _server(run), command))
        return

    def write() -> None:
        server = run.persist(_server, run)
        try:
            _send(run, server, command)
        except (Transient, CommandError) as error:
            code = error.code if isinstance(error, CommandError) else None
            effect = possible_effect(command, code, isinstance(error, Transient))
            raise Failure(f"{error}. {effect}" if effect else str(error)) from error

    run.persist(_server, run)  # Check mode too finds a wrong target.
    run.do(RunCommand(f"run {command.name} on the database {command.database}"), write)
    if reply := run.task.result.get("reply"):
        run.task.result["changed"] = has_changed(command.name, reply)
        if refused := reply.get("writeErrors"):
            raise Failure(f"Write {refused[0]['index']} of {command.name} failed: {refused[0]['errmsg']}")


def _server(run: ClusterRun) -> Server:
    target, objects, cluster = run.task.options["target"], run.look(), run.cluster
    if not target:
        return run.servers.entrance(objects)
    for component in cluster.replsets:
        if target == component.name:
            return run.servers.primary(objects, component)
        if target in component.configs:
            run.servers.reports(objects, [component])
            return run.servers.member(component, target)
    known = [name for component in cluster.replsets for name in (component.name, *component.configs)]
    raise InputError("target", f"the cluster has no replset or member '{target}'. {values.suggestion(target, known)}")


def _send(run: ClusterRun, server: Server, command: Command) -> None:
    how = (command.database, run.task.options["timeout"])
    if command.has_cursor:
        asked: Json = command.document | ({"cursor": {}} if command.name == "aggregate" else {})
        documents: list[Json] = []
        if not command.only_reads:  # After $out or $merge, the cursor is empty.
            server.pass_on(asked, *how, only_reads=False)
        elif len(documents := server.read_cursor(asked, *how, _MOST_DOCUMENTS + 1)) > _MOST_DOCUMENTS:
            raise InputError("command", f"it finds more than {_MOST_DOCUMENTS} documents. Give it a limit.")
        run.task.result |= as_result({"ok": 1}, documents)
        return
    try:
        run.task.result |= as_result(server.pass_on(command.document, *how, command.only_reads), [])
    except CommandError as error:
        if error.code == _COMMAND_NOT_FOUND:
            hint = "The first key must be its name. If a tool has sorted the keys, give the command as JSON text."
            hint += "" if run.cluster.sharded else f" If it is a router's, note that {run.cluster.name} is not sharded."
            raise InputError("command", f"{error}. {hint}") from error
        raise
