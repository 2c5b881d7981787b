# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup_storage
short_description: Prepare what a cluster's backups need before its members start
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Makes the claim that C(mongodb_backup.storage.volume.size) asks for, the backup user's password, and the
    Jobs' script.
  - Checks that the Secrets and the claim that the storage names exist. It never deletes a claim.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Prepare the backups of the host's cluster
  operatorless.mongodb.backup_storage:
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
    from ..module_utils._features.backups.run.backups import backup_storage

    on_cluster(task, backup_storage)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
