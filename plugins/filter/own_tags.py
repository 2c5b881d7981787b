# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: own_tags
short_description: Keep the tags that are meant for the collection
version_added: 0.10.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Gives the tags back if the command line names only the collection's playbooks, and otherwise none.
  - A playbook that imports one of them may mean something else by a tag such as V(users).
options:
  _input:
    description: The tags.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show the tags that limit a deploy
  ansible.builtin.debug:
    msg: "{{ ansible_run_tags | operatorless.mongodb.own_tags }}"
"""

RETURN = r"""
_value:
  description: The same tags, or an empty list.
  type: list
  elements: str
"""

from collections.abc import Callable, Iterable

from ..plugin_utils._caller import own_tags


class FilterModule:
    def filters(self) -> dict[str, Callable[[Iterable[str]], list[str]]]:
        return {"own_tags": own_tags}
