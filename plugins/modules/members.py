# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: members
short_description: Initiate, scale, restart and reconfigure a cluster's members
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Starts, stops and reconfigures members and routers. It takes one step, and looks again.
  - One voter is down at a time, the primary goes last after an unforced step-down, and shards go side by side.
  - If a restarted pod fails, the previous pod template is restored before the module fails.
  - In a sharded cluster, the balancer is paused while pods restart.
  - With C(mongodb_paused), V(converge) suspends the backup schedules and stops the whole cluster, whatever O(parts)
    says, and the other actions are refused.
  - The StatefulSets must exist. The roles make them with M(operatorless.mongodb.statefulset).
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  parts:
    description: Which members. They are always taken in this order.
    type: list
    elements: str
    choices: [config_server, replsets, mongos]
    default: [config_server, replsets, mongos]
  action:
    description: What to do.
    type: str
    choices:
      converge: Make the members what the inventory says.
      restart: Restart O(pods), or else all, which then take the newest generation of their pod template.
      switchover: Make one of O(pods) primary, or move every primary.
      resync: Delete the volumes of O(pods), or of all data-bearing members, and refill them one at a time.
    default: converge
  pods:
    description: The names of pods, as a list or separated by commas.
    type: raw
  reason:
    description: Why pods restart, for the printed steps.
    type: str
    default: a restart was asked for
  confirm:
    description: For V(resync), the cluster's name, or a list that holds it. Hosts that it does not name are skipped.
    type: raw
"""

EXAMPLES = r"""
- name: Bring the replica sets to what the inventory says
  operatorless.mongodb.members:
    parts: [replsets]

- name: Move the primary
  operatorless.mongodb.members:
    action: switchover
    pods: [orders-rs0-2]
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
summary:
  description: The cost of the plan that the module began with.
  returned: success
  type: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "parts": {
        "type": "list",
        "elements": "str",
        "choices": ["config_server", "replsets", "mongos"],
        "default": ["config_server", "replsets", "mongos"],
    },
    "action": {"type": "str", "choices": ["converge", "restart", "switchover", "resync"], "default": "converge"},
    "pods": {"type": "raw"},
    "reason": {"type": "str", "default": "a restart was asked for"},
    "confirm": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._cluster.run.members import members

    on_cluster(task, members, "deploy" if task.options["action"] == "converge" else "restart")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
