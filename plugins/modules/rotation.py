# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: rotation
short_description: Rotate a cluster's credentials
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Begins the rotations in O(begin), and finishes any that a killed run left.
  - Certificates and CAs are loaded with no restart. The keyfile takes two rollouts. Passwords come last.
  - Without O(begin), it only finishes what is under way, which is how the C(cluster) role uses it.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  begin:
    description: Any of V(passwords), V(keyfile), V(certificates) and V(ca), as a list or separated by commas.
    type: raw
  users:
    description: Whose passwords, each as C(NAME) or C(DB.NAME). By default all that were generated.
    type: raw
  overlap:
    description:
      - Seconds, up to a day, for which the old login of each user in C(mongodb_users) goes on working.
      - The user's Secret then names another login. The module waits, and drops the old one.
    type: raw
    version_added: 0.6.0
"""

EXAMPLES = r"""
- name: Give one user a new password
  operatorless.mongodb.rotation:
    begin: passwords
    users: [app]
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
    "begin": {"type": "raw"},
    "users": {"type": "raw"},
    "overlap": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.accounts.run.rotation import rotation

    on_cluster(task, rotation, "rotate")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
