# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Replace a cluster's data with a backup
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Checks that the backup is whole and the time in range, and only then drops every database and restores.
  - Stop the clients first. Nothing keeps their writes out of a replica set that is being restored.
  - Afterwards the cluster's own users have their own passwords again.
  - The restore goes on if the run is killed. Run it again with the same options to see it through.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  name:
    description: A backup's name, or V(latest).
    type: raw
  time:
    description: The moment to go back to, with its time zone. Writes before it are restored. It needs C(pbm).
    type: raw
  source:
    description:
      - Whose backups to read, as C(NAMESPACE/NAME), or as a mapping of C(namespace), C(name), C(storage), C(folder)
        and C(rewrite_marker). By default the cluster's own.
    type: raw
  confirm:
    description:
      - The cluster's name, or a list that holds it. Check mode does without.
      - A host is skipped if this names only other clusters of the play.
    type: raw
"""

EXAMPLES = r"""
- name: Restore the latest backup of another cluster
  operatorless.mongodb.restore:
    name: latest
    source: shop/orders
    confirm: staging
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
backup:
  description: The name of the backup that was restored. In check mode, null where only a Job could tell.
  returned: success
  type: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "name": {"type": "raw"},
    "time": {"type": "raw"},
    "source": {"type": "raw", "no_log": True},
    "confirm": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.backups.run.restore import restore

    on_cluster(task, restore, "restore")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
