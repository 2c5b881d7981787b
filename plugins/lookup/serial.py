# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: serial
short_description: Find how many clusters a play takes at a time
version_added: 0.11.2
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Reads C(mongodb_serial) for a play's C(serial), which by itself sees no variable of a host or a group.
  - An extra variable comes first. Otherwise the value is that of the first host in the run that has one.
  - Ansible shows the hosts' variables only after it has run a play, so another play must come before. It may be empty.
options:
  _terms:
    description: The groups whose hosts count.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read the inventory
  hosts: mongodb
  gather_facts: false
  tasks: []

- name: Take the clusters in batches
  hosts: mongodb
  gather_facts: false
  serial: "{{ query('operatorless.mongodb.serial', 'mongodb') }}"
  tasks:
    - name: Show the batch
      ansible.builtin.debug:
        var: ansible_play_batch
"""

RETURN = r"""
_list:
  description: The sizes of the batches, each a number or a percentage. It is empty for all clusters at once.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._base import values
from ..module_utils._base.errors import Failure
from ..plugin_utils._inventory import plain

_NAME = "mongodb_serial"
_SIZES = values.words(
    values.matching(r"-1|\d+%?", 9, "digits, for a number of clusters such as 2 or a share such as 25%")
)


def batch_sizes(value: Any) -> list[str]:
    # `-e mongodb_serial=[1,5]` gives text, and Jinja's `round` gives 2.0.
    written = value if isinstance(value, list) else str(value or "").strip("[] ").removesuffix(".0")
    sizes: list[str] = _SIZES(written, _NAME)
    return [] if sizes == ["0"] else sizes


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **_options: Any) -> list[str]:
        if "hostvars" not in variables:  # --syntax-check and --list-hosts run no play.
            return []
        in_run = set(variables["ansible_play_hosts_all"])
        names = [host for group in terms for host in variables["groups"].get(group, ()) if host in in_run]
        if _NAME in variables:
            # The `vars` of an import may name a variable of the inventory.
            first = variables["hostvars"].raw_get(names[0]) if names else {}
            value = self._templar.copy_with_new_env(available_variables={**first, **variables}).template(
                variables[_NAME]
            )
        else:
            hosts = (variables["hostvars"][name] for name in names)
            value = next((host[_NAME] for host in hosts if _NAME in host), None)
        try:
            return batch_sizes(plain(value))
        except Failure as failure:
            raise AnsibleError(str(failure)) from None
