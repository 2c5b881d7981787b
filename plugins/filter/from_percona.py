# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: from_percona
short_description: Turn a PerconaServerMongoDB file into the collection's variables
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Gives the C(mongodb_*) variables that describe the same cluster as C(mongodb_percona_cr) does, so that the file
    can be retired without a change to the cluster.
  - A field that cannot be carried over is an error if it bears on data or security, and otherwise a warning.
  - Passwords and keys come out as plain text, also those that were vaulted.
options:
  _input:
    description: The file's text, which may hold several documents. Or one resource, or a list of them.
    type: raw
    required: true
  variables:
    description: C(mongodb_*) variables that win over the file, as they do beside C(mongodb_percona_cr).
    type: dict
  ignore:
    description: Fields to go on without, as in C(mongodb_percona_ignore).
    type: list
    elements: str
  as_yaml:
    description: Return the text of a variables file, in which whatever Jinja would alter is tagged C(!unsafe).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep a Percona file as a host's variables
  ansible.builtin.copy:
    dest: host_vars/orders.yml
    mode: "0600"
    content: >-
      {{ lookup('ansible.builtin.file', 'cr.yaml', rstrip=false)
         | operatorless.mongodb.from_percona(ignore=['encryption'], as_yaml=true) }}
  diff: false
"""

RETURN = r"""
_value:
  description: The variables by their full names, or with O(as_yaml) their YAML.
  type: raw
"""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml
from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display

from ..module_utils._base import bounds, values
from ..module_utils._base.errors import Failure
from ..module_utils._cluster.spec.variables import PREFIX
from ..plugin_utils._inventory import plain

_SOURCE = "from_percona"


class _Dumper(yaml.SafeDumper):
    pass


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    tag = "!unsafe" if re.search(r"\{[{%#]", text) else "tag:yaml.org,2002:str"
    return dumper.represent_scalar(tag, text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _text)


def from_percona(source: Any, variables: Any = None, ignore: Any = None, as_yaml: Any = False) -> Any:
    # Ansible loads all of a collection's filters when a playbook uses one.
    from ..module_utils._base.documents import documents
    from ..module_utils._cluster.spec.cluster import parse_cluster
    from ..module_utils._percona.convert import convert

    try:
        bounds.check([source, variables], _SOURCE)
        given = plain(source)
        if isinstance(given, str):
            found = documents(given.encode(errors="surrogateescape"), _SOURCE)
        else:
            found = given if isinstance(given, list) else [given]
        named = values.native_mapping(plain(variables) or {}, "variables")
        beside = {name.removeprefix(PREFIX): value for name, value in named.items()}
        conversion = convert(found, _SOURCE, beside, plain(ignore))
        parse_cluster(conversion.variables)
        wants_text = values.boolean(as_yaml, "as_yaml")
    except Failure as failure:
        raise AnsibleFilterError(str(failure)) from None
    for warning in conversion.warnings:
        Display().warning(warning)
    # Through JSON, so that no two values are one object, which YAML would write as an alias.
    result = json.loads(json.dumps({PREFIX + key: value for key, value in conversion.variables.items()}))
    return yaml.dump(result, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120) if wants_text else result


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"from_percona": from_percona}
