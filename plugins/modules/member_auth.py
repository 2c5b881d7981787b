# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: member_auth
short_description: Move a cluster's members between the keyfile and x509
version_added: 0.6.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Brings running members to C(mongodb_tls.member_auth), with one rollout for each of MongoDB's three stages.
  - It goes on from wherever a killed run stopped, in either direction. The rest of the inventory must be deployed.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Move the members to their way of logging in
  operatorless.mongodb.member_auth:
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
    from ..module_utils._cluster.run.rollouts import member_auth

    on_cluster(task, member_auth)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
