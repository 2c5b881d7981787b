# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: join
short_description: Prepare a cluster to join a replica set that exists
version_added: 0.8.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - With C(mongodb_join), it checks the set's key, names, version, size and oplog from a pod, and copies the key.
  - With C(mongodb_sites), it copies the key, the CA and the passwords from the first site.
  - It changes nothing in MongoDB. The module M(operatorless.mongodb.members) adds the members.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Prepare to join
  operatorless.mongodb.join:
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
    from ..module_utils._features.sites.run.join import join

    on_cluster(task, join)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
