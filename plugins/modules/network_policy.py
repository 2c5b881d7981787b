# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: network_policy
short_description: Keep a cluster's NetworkPolicies
version_added: 0.6.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - With C(mongodb_network_policy), only the cluster's own pods, Prometheus and the named clients may connect.
  - Without it, the policies are deleted.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Say who may connect
  operatorless.mongodb.network_policy:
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
    from ..module_utils._features.network_policy.run import keep_network_policy

    on_cluster(task, keep_network_policy)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
