# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Return the state of a cluster
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Reads Kubernetes and asks every member. It writes nothing, needs no inventory, and returns no secret.
extends_documentation_fragment:
  - operatorless.mongodb.common
options:
  name:
    description: The cluster's name. By default C(mongodb_name), or else the host's name.
    type: str
  namespace:
    description: The cluster's namespace. C(mongodb_namespace) comes before the default.
    type: str
    default: mongodb
"""

EXAMPLES = r"""
- name: Read the state of a cluster
  operatorless.mongodb.cluster_info:
    name: orders
    namespace: shop
  register: orders

- name: Show its primary
  ansible.builtin.debug:
    var: orders.replsets.rs0.primary
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: always
  type: str
namespace:
  description: The cluster's namespace.
  returned: always
  type: str
exists:
  description: Whether the cluster has any StatefulSet.
  returned: always
  type: bool
healthy:
  description: Whether every replica set has a primary, every member and router is ready, and every shard is added.
  returned: always
  type: bool
sharded:
  description: Whether it is sharded.
  returned: when it exists
  type: bool
replsets:
  description:
    - Each replica set by name, with the config servers under V(cfg).
    - A member's C(state) is V(primary), V(secondary), V(arbiter), V(syncing), V(uninitiated), V(removed) or V(silent).
      Its C(lag) is in seconds, and C(problem) says why it does not serve.
  returned: when it exists
  type: dict
  sample:
    rs0:
      id: 676c1f0e8d3a4b52c0a1f9d7
      primary: orders-rs0-0
      healthy: true
      members:
        - name: orders-rs0-0
          kind: mongod
          state: primary
          ready: true
          votes: 1
          priority: 1
          lag: 0
          version: 8.0.23
          capacity: 1Gi
          outdated: false
          problem: null
routers:
  description: The C(name) of each router, and whether it is C(ready).
  returned: when it exists
  type: list
  elements: dict
shards:
  description: The shards that the config servers know.
  returned: when it exists
  type: list
  elements: str
feature_compatibility_version:
  description: The feature compatibility version, or null without a primary.
  returned: when it exists
  type: str
connection_string:
  description: The address inside Kubernetes, without credentials.
  returned: when it exists
  type: str
connection_secrets:
  description: The name of each user's connection Secret.
  returned: when it exists
  type: dict
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    "name": {"type": "str"},
    "namespace": {"type": "str", "default": "mongodb"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.info import cluster_info

    cluster_info(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
