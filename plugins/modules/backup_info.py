# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup_info
short_description: List a cluster's backups
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - With C(pbm), it reads PBM's list from MongoDB. With C(mongodump), it runs a short Job that mounts the volume
    read-only, and so in check mode it lists nothing.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
"""

EXAMPLES = r"""
- name: List the backups of the host's cluster
  operatorless.mongodb.backup_info:
  register: listed
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
backups:
  description:
    - From the oldest. C(time) is the moment whose data it holds, C(size) is in bytes, and C(state) is V(done),
      V(running) or V(failed).
  returned: success
  type: list
  elements: dict
  sample:
    - {name: "2026-03-01T02:30:04Z", time: "2026-03-01T02:31:40Z", size: 52428800, state: done, problem: null}
latest:
  description: The name of the newest backup that is done, or null.
  returned: success
  type: str
windows:
  description: The ranges, each with C(from) and C(to), in which a restore can reach any second.
  returned: success
  type: list
  elements: dict
ways_back:
  description: The names of the backups that restores took of what they replaced, from the oldest.
  returned: success
  type: list
  elements: str
  version_added: 0.5.0
lines:
  description: The same, for a person to read.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **SPEC_OPTION,
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.backups.run.backups import backup_info

    on_cluster(task, backup_info, None)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
