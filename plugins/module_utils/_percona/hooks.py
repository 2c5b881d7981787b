"""`hookScript`. Percona sources a hook in the shell that becomes the server, and we run it as a child."""

from __future__ import annotations

import re
from typing import Any

from .._base import values
from .._base.data import Json
from .._features.hooks.spec import parse_hook
from .rules import Place, section, to

_COMMAND = r"(?:^|[;&|{)]|\b(?:then|else|do)\b)[ \t]*"
_SIGNS = {
    _COMMAND + r"(?:export|unset|declare -x|set -a|source|\.|(?:PATH|LD_\w+|GLIBC_TUNABLES)(?==\S*$))[ \t=]": (
        "its variables will not reach the server. Write NAME=value lines to $HOOK_ENV_FILE."
    ),
    _COMMAND + r"(?:set --|shift\b)|\$\{?[@*]": "it cannot see or change the server's arguments. Use configuration.",
    _COMMAND + r"(?:ulimit|umask|cd|exec)\b": "its ulimit, umask, cd or exec will not affect the server.",
    _COMMAND + r"return\b": "'return' fails outside a function. Use exit.",
    r"/opt/percona|/etc/(?:mongodb-|users-secret)|\$\{?(?:MONGODB_|PBM_)": (
        "it cannot count on the files and variables of Percona's entrypoint."
    ),
}
_FUNCTION = re.compile(r"^(?:function +[\w-]+(?: *\(\))?|[\w-]+ *\(\))\s*\{(?:[^\n]*\} *$|.*?^\})", re.M | re.S)
_fields = section({"script": to("script", values.text), "configMapRef": section({"name": to("name", values.dns_name)})})


def hook(value: Any, at: Place) -> Json:
    given = _fields(value, at)
    if "name" in given:
        at.warn("the hook is run, not sourced. Check that the ConfigMap's script does not rely on being sourced.")
        return {"hook_script": {"config_map_ref": {"name": given["name"]}}}
    script = parse_hook("", given, at.path).script
    for reason in _reliance(script):
        at.warn(f"the hook is run, not sourced, so {reason}")
    return {"hook_script": {"script": script}} if script else {}


def _reliance(script: str) -> list[str]:
    code = re.sub(r"(?m)^[ \t]*#.*|^.*HOOK_ENV_FILE.*", "", script)
    outside = _FUNCTION.sub("", code)  # In a function, `return` and "$@" are its own.
    found = [
        reason
        for sign, reason in _SIGNS.items()
        if re.search(sign, outside if "return" in sign or "shift" in sign else code, re.M)
    ]
    if script.startswith("#!") and "bash" not in script.partition("\n")[0]:
        found.append("its shebang counts, where Percona always used bash.")
    return found
