# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: balancer
short_description: Pause a sharded cluster's balancer, and put it back as it was
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Whether the balancer was on is noted in the cluster, so any later run can restore it.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  state:
    description: V(restored) starts the balancer only if this module stopped it.
    type: str
    choices: [paused, restored]
    required: true
"""

EXAMPLES = r"""
- name: Pause the balancer
  operatorless.mongodb.balancer:
    state: paused

- name: Put it back
  operatorless.mongodb.balancer:
    state: restored
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "state": {"type": "str", "choices": ["paused", "restored"], "required": True},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.sharding.run.shards import balancer

    on_cluster(task, balancer)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
