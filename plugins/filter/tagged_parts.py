# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: tagged_parts
short_description: Find the parts of a cluster that Ansible's tags ask for
version_added: 0.10.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Tags count only if the command line names none but the collection's playbooks.
  - A playbook that imports one of them may mean something else by a tag such as V(users).
positional: skipped
options:
  _input:
    description: The tags to run.
    type: list
    elements: str
    required: true
  skipped:
    description: The tags to skip.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show the tags that limit a deploy
  ansible.builtin.debug:
    msg: "{{ (ansible_run_tags | operatorless.mongodb.tagged_parts(ansible_skip_tags)).parts }}"
"""

RETURN = r"""
_value:
  description:
    - C(parts) lists the parts that the tags name.
    - C(refusal) is what to say if the tags have kept every task from running. It is empty where they cannot.
  type: dict
"""

from collections.abc import Callable, Collection

from ..module_utils._base.data import Json
from ..module_utils._model.component import Part
from ..plugin_utils._caller import own_tags


def tagged_parts(tags: Collection[str], skipped: Collection[str]) -> Json:
    asked = own_tags(tags)
    refusal = f"No tag names a part of the cluster, so nothing was done. The parts are {', '.join(Part)}."
    parts = [str(part) for part in Part if part in asked and part not in skipped]
    return {"parts": parts, "refusal": refusal if asked and (skipped or "all" not in asked) else ""}


class FilterModule:
    def filters(self) -> dict[str, Callable[[Collection[str], Collection[str]], Json]]:
        return {"tagged_parts": tagged_parts}
