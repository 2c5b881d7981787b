"""The settings of a `configuration` that a running server may be able to take, by their dotted names."""

from __future__ import annotations

import math
import re
from typing import Any

from ..._base import values
from ..._base.data import Json, flattened
from ..._base.errors import InputError
from ..members.manifests.passwords import split_passwords

PARAMETER = "setParameter."
OPLOG_SIZE, RETENTION = "replication.oplogSizeMB", "storage.oplogMinRetentionHours"
MODE = "operationProfiling.mode"
SLOW_MS, SAMPLE_RATE = "operationProfiling.slowOpThresholdMs", "operationProfiling.slowOpSampleRate"
VERBOSITY, LOG_LEVEL = "systemLog.verbosity", "setParameter.logLevel"  # One setting, by two names.
PROFILING_LEVELS = ("off", "slowOp", "all")
# An oplog whose size is no longer given keeps the one that it has.
_DEFAULTS: Json = {MODE: "off", SLOW_MS: 100, SAMPLE_RATE: 1.0, RETENTION: 0.0, OPLOG_SIZE: None}
_LOG_LEVEL = re.compile(r"systemLog\.(?:component\.([\w.]+)\.)?verbosity")


def log_component(name: str) -> list[str] | None:
    """Empty for the server's own level, and None for a setting that is no log level."""
    found = _LOG_LEVEL.fullmatch(name)
    return found and (found[1].split(".") if found[1] else [])


def is_parameter(name: str) -> bool:
    return name.startswith(PARAMETER)


def default(name: str) -> Any:
    """Only the server knows a parameter's."""
    component = log_component(name)
    return _DEFAULTS.get(name) if component is None else -1 if component else 0


def candidates(configuration: Json) -> Json:
    given = flattened(configuration)
    left_out = {*split_passwords(configuration)[1], *([VERBOSITY] if LOG_LEVEL in given else [])}
    return {
        name: value
        for name, value in given.items()
        if name in _DEFAULTS or log_component(name) is not None or is_parameter(name)
        if name not in left_out and not isinstance(value, list) and "\n" not in str(value)
    }


def typed(name: str, value: Any, like: Any, path: str) -> Any:
    """A configuration file may give anything as text, and a command may not. `like` is a value of the right type."""
    path = f"{path}.configuration.{name}"
    if name == MODE:
        return values.choice(*PROFILING_LEVELS)(value, path)
    if log_component(name) is not None:
        return values.integer(-1 if log_component(name) else 0, 5)(value, path)
    if isinstance(like, bool):
        return values.boolean(value, path)
    if isinstance(like, int):
        if not re.fullmatch(r"-?[0-9]{1,18}(\.0)?", str(value).strip()):
            raise InputError(path, f"expected a whole number with no unit, but found '{value}'.")
        return int(str(value).strip().removesuffix(".0"))
    if not isinstance(like, float):
        return str(value).lower() if isinstance(value, bool) else str(value)
    try:
        number = float(value)
    except ValueError as error:
        raise InputError(path, f"expected a number, but found '{value}'.") from error
    if name in (RETENTION, SAMPLE_RATE) and not 0 <= number <= (1 if name == SAMPLE_RATE else math.inf):
        raise InputError(
            path, f"expected {'from 0 to 1' if name == SAMPLE_RATE else '0 or more'}, but found '{value}'."
        )
    return number
