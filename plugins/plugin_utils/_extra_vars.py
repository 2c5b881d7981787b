"""Ansible silently cuts `-e NAME=VALUE` at a space. What is left may approve any plan, or restore everything."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ansible import context
from ansible.parsing.splitter import parse_kv, split_args

from ..module_utils._base.data import Json
from ..module_utils._base.errors import InputError
from ..module_utils._cluster.spec.variables import is_known

# A wrapper script may pass these inside one argument, and they are part of no value.
_SEPARATORS = ("", ";", "-e", "--extra-vars")


def reject_cut_values(variables: Json) -> None:
    for argument in context.CLIARGS.get("extra_vars", ()):
        for name in cut_names(argument):
            arrived = parse_kv(argument).get(name)
            if arrived is None or arrived == variables.get(name):  # Or a later -e has replaced it.
                # The value is not shown, since it may be a password.
                raise InputError(
                    name,
                    "Ansible cuts -e NAME=VALUE at a space, so this did not arrive whole. "
                    f"""Leave the space out, or quote the value again: -e "{name}='A B'".""",
                )


def cut_names(argument: str) -> Iterator[str]:
    """The collection's variables that have lost a word of their value."""
    if argument.startswith(("@", "[", "{")):
        return
    name = ""
    for word in map(str.strip, split_args(argument)):
        if word == "#":
            return
        if word in _SEPARATORS:
            continue
        is_stray = "_raw_params" in parse_kv(word)
        first = re.split("[=:]", word)[0].strip().strip("{\"'")  # YAML and JSON name a variable too.
        if not is_stray or is_known(first):
            name = first
        if is_stray and is_known(name):
            yield name
