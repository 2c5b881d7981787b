# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup
short_description: Take a backup
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Runs a Job that backs the cluster up with the engine and into the storage of C(mongodb_backup), and waits for it.
  - It deletes no backup, and no data passes through the control host.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Back the host's cluster up
  operatorless.mongodb.backup:
  register: taken
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
backup:
  description: The new backup's name. Null in check mode.
  returned: success
  type: str
  sample: "2026-03-01T02:30:04Z"
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.backups.run.backups import backup

    on_cluster(task, backup, "backup")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
