# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_prune
short_description: Delete what a cluster no longer uses
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Deletes the StatefulSets of emptied groups and removed shards, their Services and PodDisruptionBudgets, and
    generated ConfigMaps that no pod uses. Claims and Secrets always stay.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Tidy up after the host's cluster
  operatorless.mongodb.cluster_prune:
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
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._cluster.run.teardown import prune

    on_cluster(task, prune)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
