# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: destroy
short_description: Remove a cluster
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Stops the cluster in order and deletes the objects that are its own. C(mongodb_deletion_protection) must be false.
  - Its volumes stay unless O(volumes) is set, and its Secrets stay with them. Backups and the namespace always stay.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  volumes:
    description: Whether to delete the members' claims, the Secrets and the record too. False by default.
    type: raw
  confirm:
    description:
      - The cluster's name, or a list that holds it. Check mode does without.
      - A host is skipped if this names only other clusters of the play.
    type: raw
"""

EXAMPLES = r"""
- name: Remove the cluster with its data
  operatorless.mongodb.destroy:
    confirm: orders
    volumes: true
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
    "volumes": {"type": "raw"},
    "confirm": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._cluster.run.teardown import destroy

    on_cluster(task, destroy, "destroy")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
