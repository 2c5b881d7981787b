# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: recover
short_description: Recover a cluster from the loss of a majority or of its Secrets
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - V(majority) shows each member's last write, keeps the lost members from returning with their old config, and
    forces a config that holds only the survivors. It does nothing to a replica set that has a primary.
  - V(credentials) generates every Secret that is missing, restarts all servers at once if they cannot be reached
    otherwise, and sets the users' passwords.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  what:
    description: V(majority) or V(credentials).
    type: str
  survivors:
    description:
      - The pods to go on with, as a list or separated by commas. By default those that answer with data, provided
        that the others have lost their volumes.
    type: raw
  confirm:
    description:
      - The cluster's name, or a list that holds it. Check mode does without.
      - A host is skipped if this names only other clusters of the play.
    type: raw
"""

EXAMPLES = r"""
- name: Go on with the one member that is left
  operatorless.mongodb.recover:
    what: majority
    survivors: [orders-rs0-0]
    confirm: orders
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
members:
  description: For each member of a set with no primary, its C(name), and its C(last_write) or else its C(problem).
  returned: when O(what=majority)
  type: list
  elements: dict
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "what": {"type": "str"},
    "survivors": {"type": "raw"},
    "confirm": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._cluster.run.recover import recover

    on_cluster(task, recover, "recover")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
