# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Replace a cluster's data, or a part of it, with a backup
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Checks that the backup is whole and fits, backs up the present data as a way back, and only then drops and restores.
  - Stop the clients of what is replaced first. Nothing keeps their writes out.
  - Afterwards the cluster's own users have their own passwords again.
  - If the run is killed, run it again with the same options to see the restore through.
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
  namespaces:
    description:
      - The databases, as C(DB), and collections, as C(DB.COLLECTION), to bring back while the rest serves. By default
        everything. Text is parted at commas.
    type: raw
    version_added: 0.5.0
  new_name:
    description: A name that is not in use, under which to bring back the one entry of O(namespaces).
    type: raw
    version_added: 0.5.0
  users:
    description: With V(false), a whole restore keeps the cluster's users and roles. A part always does.
    type: raw
    version_added: 0.5.0
  skip:
    description: The safeguards to do without, of V(way_back), V(rehearsal) and V(room).
    type: raw
    version_added: 0.5.0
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
    users: false
    confirm: staging

- name: Put a collection, as it was at noon, beside the live one
  operatorless.mongodb.restore:
    time: "2026-03-01T12:00:00Z"
    namespaces: shop.orders
    new_name: orders_at_noon
    confirm: orders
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
way_back:
  description: The name of the backup of what was replaced, or null if none was taken.
  returned: success
  type: str
  version_added: 0.5.0
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "name": {"type": "raw"},
    "time": {"type": "raw"},
    "source": {"type": "raw", "no_log": True},
    "namespaces": {"type": "raw"},
    "new_name": {"type": "raw"},
    "users": {"type": "raw"},
    "skip": {"type": "raw"},
    "confirm": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.backups.run.restore import restore

    on_cluster(task, restore, "restore")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
