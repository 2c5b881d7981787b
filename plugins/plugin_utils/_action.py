"""Runs a module's operation inside Ansible's own process, where it can print each step as it happens."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base import values
from ..module_utils._base.data import Json
from ..module_utils._base.errors import Failure, InputError
from ..module_utils._base.task import Task, attempt, unmasked
from ._caller import caller
from ._extra_vars import reject_cut_values
from ._inventory import Inventory, plain
from ._startup import start_up

_interrupted = threading.Event()
start_up()


class ModuleAction(ActionBase):  # type: ignore[misc]
    module: ModuleType
    discreet = False  # Its errors may quote the user's data, and so stay out of the history.
    _supports_async = True

    def inventory_defaults(self, inventory: Inventory) -> Json:
        """Options that the host's variables supply where the task does not."""
        needs_spec = "spec" in self.module.OPTIONS and self._task.args.get("spec") is None
        return {"spec": inventory.spec()} if needs_spec else {}

    def needs_confirmation(self, options: Json) -> bool:
        """Such a task may be run on a whole fleet, and is meant for the clusters that `confirm` names."""
        return "confirm" in self.module.OPTIONS and (
            "action" not in self.module.OPTIONS or options.get("action") == "resync"
        )

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        threading.Thread(target=_exit_with_playbook, args=(os.getppid(),), daemon=True).start()
        try:
            reject_cut_values(variables)
            inventory = Inventory(variables, self._templar.template)
            defaults = inventory.connection() | self.inventory_defaults(inventory)
            defaults["caller"] = caller(self._task, variables, self.discreet or bool(self._task.no_log))
            given = plain(self._task.args)
            if given.get("host"):
                defaults |= {"kubeconfig": None, "context": None}
            options = {key: value for key, value in (*defaults.items(), *given.items()) if value is not None}
            if self.needs_confirmation(options) and _is_for_others(variables, options):
                return {"skipped": True, "changed": False, "msg": "mongodb_confirm names another cluster."}
            if self._connection.transport == "local" and not self._task.async_val and not self._connection.become:
                result = self._run_here(options, variables["inventory_hostname"])
            else:
                result = self._run_there(options, variables)
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}
        if trace := result.pop("traceback", None):
            Display().vvv(trace, host=variables["inventory_hostname"])
        return result

    def _run_here(self, options: Json, host: str) -> Json:
        validation = ArgumentSpecValidator(unmasked(self.module.OPTIONS)).validate(options)
        if validation.error_messages:
            return {"failed": True, "msg": f"{self._task.action}: {validation.errors.msg}"}
        task = Task(validation.validated_parameters, self._task.check_mode, bool(self._task.diff))
        task.say = lambda line: self._say(host, line)
        with self._task_environment(), _unwinding_on_signals():
            result: Json = plain(attempt(self.module.operate, task))
        for warning in task.warnings:
            Display().warning(warning)
        return result

    def _run_there(self, options: Json, variables: Json) -> Json:
        if self._connection.transport == "local":
            variables = variables | {"ansible_python_interpreter": variables["ansible_playbook_python"]}
        background = bool(self._task.async_val)
        result: Json = self._execute_module(module_args=options, task_vars=variables, wrap_async=background)
        for step in result.get("steps", []) if result.get("changed") else []:
            self._say(variables["inventory_hostname"], f"would {step}" if self._task.check_mode else step)
        if not background:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

    def _say(self, host: str, line: str) -> None:
        if not self._task.no_log:
            Display().display(f"  {host}: {line}")

    @contextmanager
    def _task_environment(self) -> Iterator[None]:
        """The task's `environment`, which a module in a process of its own would have."""
        added: dict[str, Any] = {}
        self._compute_environment_string(added)
        before = dict(os.environ)
        os.environ.update({str(name): str(value) for name, value in added.items()})
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


class RestoringAction(ModuleAction):
    def inventory_defaults(self, inventory: Inventory) -> Json:
        inventory.check_restore_variables()
        return super().inventory_defaults(inventory)


def _is_for_others(variables: Json, options: Json) -> bool:
    confirmed = values.words(values.scalar_text)(options.get("confirm") or [], "mongodb_confirm")
    own, hosts = options["spec"].get("name"), variables["ansible_play_hosts_all"]
    names = {host: _cluster_of(variables["hostvars"][host]) for host in hosts}
    namesakes = [host for host in hosts if names[host] == own]
    if own in confirmed and len(namesakes) > 1:
        raise InputError("mongodb_confirm", f"'{own}' is the name of {' and '.join(namesakes)}. Pick one with --limit.")
    # hostvars lack a play's and a task's variables, so a name from there may be every other host's too.
    if own in confirmed and len(hosts) > 1 and variables["inventory_hostname"] not in namesakes:
        raise InputError(
            "mongodb_confirm", f"'{own}' is not from the inventory, so other hosts may share it. Pick one with --limit."
        )
    # A name that is nobody's must fail, or a slip of the pen would pass for success.
    return own not in confirmed and bool(confirmed) and set(confirmed) <= set(names.values())


def _cluster_of(host_variables: Json) -> str:
    try:
        return str(Inventory(host_variables, lambda rendered: rendered).identity()["name"])
    except Failure:  # That host's own task says what is wrong.
        return str(host_variables["inventory_hostname"])


def _exit_with_playbook(playbook: int) -> None:
    """A worker outlives a killed playbook, and would go on changing the cluster with nobody watching."""
    while os.getppid() == playbook:
        time.sleep(0.05)
    time.sleep(2 if _interrupted.is_set() else 0)
    os._exit(1)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Ansible's worker dies at once on Ctrl-C. Here the run first lets go of its lock."""

    def unwind(_number: int, _frame: object) -> None:
        if not _interrupted.is_set():  # The playbook follows its SIGINT with a SIGTERM.
            _interrupted.set()
            raise KeyboardInterrupt

    before = {number: signal.signal(number, unwind) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        if _interrupted.is_set():
            os._exit(1)
        for number, handler in before.items():
            signal.signal(number, handler)
