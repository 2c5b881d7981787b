# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_plan
short_description: Plan everything that a cluster needs
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Validates the inventory, reads Kubernetes and MongoDB, and works out every step. It writes nothing.
  - In check mode it prints the steps and reports them as a change, in place of the modules that would take them.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  parts:
    description: Plan only these parts, within what C(mongodb_only) allows. Servers that come first must exist.
    type: list
    elements: str
    choices: [config_server, replsets, mongos, shards, users, storage, version, backup, monitoring, addons]
"""

EXAMPLES = r"""
- name: Plan the cluster that the host's variables describe
  operatorless.mongodb.cluster_plan:
  register: plan

- name: Refuse anything that cannot be taken back
  ansible.builtin.assert:
    that: "'nothing' in plan.summary"
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
name:
  description: The cluster's name.
  returned: success
  type: str
namespace:
  description: The cluster's namespace.
  returned: success
  type: str
summary:
  description: The plan's cost.
  returned: success
  type: str
  sample: 6 steps, 3 restarts, 1 election, nothing irreversible
plan_id:
  description: The value for C(mongodb_plan_id) that binds a later run to this plan.
  returned: success
  type: str
images:
  description: Every image that the cluster's pods pull, for a private registry to mirror.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
timeout:
  description: The cluster's C(mongodb_timeout), in seconds.
  returned: success
  type: int
todo:
  description: The names of the stages that have work, and of their parts. Empty in check mode.
  returned: success
  type: list
  elements: str
stages:
  description:
    - The stages that the role C(cluster) is to run, in order. Empty in check mode.
    - Each has C(tasks), the name of the role's file, and C(part), the members that it is for, if any.
  returned: success
  type: list
  elements: dict
  version_added: 0.4.0
lock:
  description:
    - The O(lock) that was given. With C(mongodb_plan_id), it also lists the approved writes, and a module that is
      given it refuses any other.
  returned: success
  type: dict
  version_added: 0.4.0
deferred:
  description: The steps that wait for C(mongodb_maintenance_window). They are no part of the plan or its ID.
  returned: success
  type: list
  elements: str
  version_added: 0.9.0
deferred_until:
  description: When that window next opens, in ISO 8601. Null if nothing waits.
  returned: success
  type: str
  version_added: 0.9.0
inputs:
  description:
    - The lists for the general modules. V(config_server), V(replsets) and V(mongos) each have C(hooks) and
      C(statefulsets), V(backup) has C(hooks), V(storage) has C(volumes), V(shards) has C(mended), and V(addons) has
      C(workloads).
  returned: success
  type: dict
connect:
  description: Lines that tell a person how to connect. They hold no password.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "parts": {
        "type": "list",
        "elements": "str",
        "choices": [
            "config_server",
            "replsets",
            "mongos",
            "shards",
            "users",
            "storage",
            "version",
            "backup",
            "monitoring",
            "addons",
        ],
    },
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._cluster.run.deploy import cluster_plan

    on_cluster(task, cluster_plan)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
