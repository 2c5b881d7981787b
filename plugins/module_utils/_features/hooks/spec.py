"""A hook, from a member group's `hook_script` or from the module of that name."""

from __future__ import annotations

from typing import Any

from ..._base import values
from ..._base.data import Json, dig
from ..._base.errors import InputError
from ..._model.component import Hook

CONFIG_MAP_BYTES = 1024**2


@values.accepts(like=values.scalar_text)
def _reference(value: Any, path: str) -> Any:
    return "" if value == "" else values.dns_name(value, path)


hook_options = values.options(
    {
        "script": values.text,
        "config_map_ref": values.options({"name": _reference}),
        "timeout": values.integer(1, 86400),
    }
)


def parse_hook(name: str, options: Json, path: str, labels: dict[str, str] | None = None) -> Hook:
    reference = dig(options, "config_map_ref", "name", default="")
    # A byte-order mark hides the shebang, and bash takes a carriage return for part of a word.
    script = "" if reference else (options.get("script") or "").removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        size = len(script.encode())
    except UnicodeEncodeError as error:
        line = script.count("\n", 0, error.start) + 1
        raise InputError(f"{path}.script", f"line {line} is not UTF-8. Save the script as UTF-8.") from error
    if size > CONFIG_MAP_BYTES:
        raise InputError(
            f"{path}.script",
            f"the script has {size} bytes, and a ConfigMap holds at most {CONFIG_MAP_BYTES}. "
            "Put the bulk in the image or on a volume.",
        )
    timeout = options.get("timeout", Hook.timeout)
    return Hook(name, script if script.strip() else "", reference, timeout, labels or {}, path)
