"""Ansible silently cuts `-e NAME=VALUE` at a space. What is left may approve any plan, or restore everything."""

from __future__ import annotations

from collections.abc import Iterable

from ansible.parsing.splitter import parse_kv, split_args

from ..module_utils._base.errors import InputError
from ..module_utils._cluster.spec.variables import is_known


def reject_cut_values(extra_vars: Iterable[str]) -> None:
    for argument in extra_vars:
        if argument.startswith(("@", "[", "{")):
            continue
        name = ""
        for word in filter(None, map(str.strip, split_args(argument))):
            is_stray = "_raw_params" in parse_kv(word)
            if not is_stray or is_known(word):
                name = word.partition("=")[0]
            # The words are not shown, since they may be part of a password.
            if is_stray and is_known(name):
                raise InputError(
                    name,
                    "Ansible cuts -e NAME=VALUE at a space, so this did not arrive whole. "
                    f"""Leave the space out, or quote the value again: -e "{name}='A B'".""",
                )
