# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: drill
short_description: Prove that a backup restores
version_added: 0.5.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Restores a backup into a throwaway cluster, compares its collections, counts and indexes with what the backup
    recorded, validates them, and removes that cluster. It writes to neither the real cluster's data nor its backups.
  - The result is kept in a ConfigMap, where M(operatorless.mongodb.cluster_status) finds it.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
options:
  name:
    description: A backup's name. By default the latest.
    type: raw
  time:
    description: A moment to replay the oplog to, with its time zone. It needs C(pbm).
    type: raw
  source:
    description: Whose backups to read, as for M(operatorless.mongodb.restore).
    type: raw
"""

EXAMPLES = r"""
- name: Prove the latest backup of the host's cluster
  operatorless.mongodb.drill:
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
backup:
  description: The name of the backup. In check mode, null unless one was named.
  returned: success
  type: str
drill:
  description:
    - The result, as it is kept. Null in check mode.
    - C(restore_seconds) is the time of the restore alone, and C(seconds) that of the whole drill. C(compared) says
      whether there was a record of the backup's contents to compare with.
  returned: success, and when the drill fails
  type: dict
  sample:
    passed: true
    started: "2026-03-01T06:00:02Z"
    seconds: 412
    backup: "2026-03-01T02:30:04Z"
    storage: folder shop/orders of claim orders-backups
    data_time: "2026-03-01T02:31:40Z"
    restore_seconds: 305.2
    collections: 12
    documents: 4810022
    users: [admin@admin]
    compared: true
    problems: []
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **SPEC_OPTION,
    "name": {"type": "raw"},
    "time": {"type": "raw"},
    "source": {"type": "raw", "no_log": True},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.backups.run.drill import drill

    on_cluster(task, drill, None)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
