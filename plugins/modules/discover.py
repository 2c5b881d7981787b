# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: discover
short_description: Describe a MongoDB that somebody else runs, as an inventory
version_added: 0.7.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Reads a running database from its pods and its servers, and says what adopting it would change and what stands in
    the way. It changes nothing in Kubernetes, and returns no secret.
extends_documentation_fragment:
  - operatorless.mongodb.common
options:
  source:
    description:
      - What runs the database now, as C(percona/NAME), C(helm/RELEASE), C(mongodbcommunity/NAME) or
        C(statefulset/NAME).
    type: str
  name:
    description: The name that the cluster is to have. By default C(mongodb_name), or else the host's.
    type: str
  namespace:
    description: Where it runs. By default C(mongodb_namespace), or else V(mongodb).
    type: str
  path:
    description:
      - The C(host_vars) file to write, always on the control host. One that is there with other content is kept
        beside it, under a name that ends in C(~).
    type: str
"""

EXAMPLES = r"""
- name: Describe a cluster of Percona's operator
  operatorless.mongodb.discover:
    source: percona/orders
    namespace: shop
  register: found
"""

RETURN = r"""
host_vars:
  description: The text of a C(host_vars) file that describes the database.
  returned: success
  type: str
changes:
  description: What adopting it would change, in plain words.
  returned: success
  type: list
  elements: str
obstacles:
  description: What must be done before it can be adopted.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    "source": {"type": "str"},
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "path": {"type": "str"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.adoption.discover import discover

    discover(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
