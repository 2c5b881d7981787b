"""What every module shares: its connection options, its context, and its one way out."""

from __future__ import annotations

import os
import platform
import select
import shlex
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .data import Json
from .errors import Failure

CONNECTION_OPTIONS: Json = {
    "kubeconfig": {"type": "raw", "no_log": True},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "path", "aliases": ["cert_file"]},
    "client_key": {"type": "path", "aliases": ["key_file"], "no_log": False},
    "proxy": {"type": "str", "no_log": True},
    "no_proxy": {"type": "str"},
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "persist_config": {"type": "bool"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
    "expected_server": {"type": "str"},
    "caller": {"type": "dict"},
}
LOCK_OPTION: Json = {"lock": {"type": "dict"}}
SPEC_OPTION: Json = {"spec": {"type": "dict", "no_log": True}}

_NO_ECHO = {"module_args": "(not shown)"}
_LIBRARIES = {name: name for name in ("cryptography", "kubernetes", "pymongo", "requests")} | {"yaml": "PyYAML"}


@dataclass
class Task:
    options: Json
    check_mode: bool
    diff_mode: bool
    say: Callable[[str], None] = lambda _line: None
    # Filled as the work goes on, so that a failure still reports what was changed.
    result: Json = field(default_factory=lambda: {"changed": False})
    warnings: list[str] = field(default_factory=list)


Operation = Callable[[Task], None]


def attempt(operation: Operation, task: Task) -> Json:
    try:
        operation(task)
    except Failure as failure:
        return task.result | {"failed": True, "msg": str(failure)}
    except ModuleNotFoundError as error:
        return task.result | {"failed": True, "msg": _how_to_install(error)}
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = (
            f"Unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}. "
            "Please report it, with the traceback that -vvv shows. It is safe to run again."
        )
        return task.result | {"failed": True, "msg": message, "traceback": _traceback(error)}
    return task.result


def _traceback(error: BaseException) -> str:
    """Code alone: an error's own text may quote any value, a secret too."""
    cause = error.__cause__ or error.__context__
    reason = f": {error.strerror}" if isinstance(error, OSError) else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    own = f"Traceback (most recent call last):\n{frames}{type(error).__name__}{reason}"
    return f"{_traceback(cause)}\n\nThat led to:\n\n{own}" if cause else own


def _how_to_install(error: ModuleNotFoundError) -> str:
    """Names all that are missing, so that one command is enough."""
    missing = [package for module, package in _LIBRARIES.items() if find_spec(module) is None]
    # If all are there, one of them lacks a library of its own, which pip then adds.
    lacking = ", ".join(missing) or error.name
    command = shlex.join([sys.executable, "-m", "pip", "install", *(missing or _LIBRARIES.values())])
    return f"Python on {platform.node()} lacks {lacking}. There, or in the execution environment, run: {command}"


def unmasked(options: Json) -> Json:
    """From 2.22 on, Ansible blanks each word of a no_log mapping in all later output, a cluster's name too."""
    return {
        name: option | {"no_log": False} if option.get("no_log") and option["type"] in ("dict", "raw") else option
        for name, option in options.items()
    }


class _Module(AnsibleModule):  # type: ignore[misc]
    """Echoes its options nowhere: not in the system log, nor in a failure to validate them."""

    def log(self, msg: str, log_args: Json | None = None) -> None:
        pass

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg, **result | {"invocation": _NO_ECHO})


def run_as_module(options: Json, operation: Operation) -> None:
    """On a bastion, or under async or become. Otherwise the action plugin calls the operation itself."""
    module = _Module(argument_spec=unmasked(options), supports_check_mode=True)
    # Ansible masks a no_log value wherever it occurs, so the "aws" of a kubeconfig would be cut out of a hook
    # in the result. Only the echo of the options could hold a credential, and that is left out instead.
    module.no_log_values.clear()
    threading.Thread(target=_exit_when_unheard, daemon=True).start()
    task = Task(module.params, module.check_mode, module._diff)
    result = attempt(operation, task)
    for warning in task.warnings:
        module.warn(warning)
    (module.fail_json if result.get("failed") else module.exit_json)(**result, invocation=_NO_ECHO)


def _exit_when_unheard() -> None:
    """Any step may be the last, so the safe thing to do for a dead playbook is nothing more."""
    output = select.poll()
    output.register(sys.stdout, select.POLLERR | select.POLLHUP)
    output.poll()
    os._exit(1)
