# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: shards
short_description: Add and remove a cluster's shards
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Adds each replset of a sharded cluster as a shard.
  - "Drains each replset with C(state: absent), moves its databases and unsharded collections to the emptiest other
    shard, and removes it from the cluster. M(operatorless.mongodb.cluster_prune) then deletes its pods."
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  mended:
    description:
      - The shards that this run has started or mended, by their names in MongoDB.
      - "One of these that is draining and lacks C(state: absent) gives a warning. Any other such shard is an error."
    type: list
    elements: str
    default: []
    version_added: 0.11.0
"""

EXAMPLES = r"""
- name: Make the shards of the host's cluster match the inventory
  operatorless.mongodb.shards:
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
    "mended": {"type": "list", "elements": "str", "default": []},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.sharding.run.shards import keep_shards

    on_cluster(task, keep_shards)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
