# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: encryption
short_description: Refill the members whose encryption at rest is not the inventory's
version_added: 0.6.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Deletes the volume of one such member at a time, and waits until it has copied the data from the others.
  - That needs the cluster's name in C(mongodb_confirm). The rest of the inventory must be deployed.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Refill the members whose encryption changes
  operatorless.mongodb.encryption:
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
    from ..module_utils._cluster.run.rollouts import encryption

    on_cluster(task, encryption)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
