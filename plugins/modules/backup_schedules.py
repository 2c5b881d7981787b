# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup_schedules
short_description: Keep a cluster's backup schedules, and PBM's settings
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Waits for PBM's agents, points them at the storage, and keeps one CronJob for each of C(mongodb_backup.schedules).
  - With point-in-time recovery and no backup yet, it takes the first.
  - With backups off, it removes the CronJobs, the password and PBM's settings. It never deletes a backup.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Schedule the backups of the host's cluster
  operatorless.mongodb.backup_schedules:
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
    from ..module_utils._features.backups.run.backups import backup_schedules

    on_cluster(task, backup_schedules)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
