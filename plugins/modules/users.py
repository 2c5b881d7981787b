# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: users
short_description: Keep a cluster's users and roles
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Creates, corrects and drops those in C(mongodb_users) and C(mongodb_roles), and writes each user's connection
    Secret. A password is given, read from a Secret, or generated.
  - Also keeps C(admin) and C(monitor), in a sharded cluster C(operatorless), and with backups C(operatorless-backup).
  - Users and roles that it did not make are left alone, unless their entry sets C(adopt).
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Create or correct the users of the host's cluster
  operatorless.mongodb.users:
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
    from ..module_utils._features.accounts.run.users import users

    on_cluster(task, users)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
