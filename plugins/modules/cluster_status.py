# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_status
short_description: Judge a cluster's health, and its drift from the inventory
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Reads Kubernetes, asks every member, and works out what C(deploy) would change. It writes nothing.
  - A cluster that cannot be reached, or whose variables are wrong, is a result and no failure.
  - An account that may read no Secret but C(NAME-monitor-connection) is enough. What it cannot check is listed.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
options:
  fail_on:
    description: What raises RV(alarm). Any of V(drift) and V(unhealthy), as a list or separated by commas.
    type: raw
"""

EXAMPLES = r"""
- name: Judge the host's cluster
  operatorless.mongodb.cluster_status:
  register: judged

- name: Show what deploy would do
  ansible.builtin.debug:
    var: judged.status.drift
"""

RETURN = r"""
status:
  description: The facts, in the form that C(docs/reference/status.md) gives. They hold no secret.
  returned: success
  type: dict
alarm:
  description:
    - Why the cluster counts as failed, or empty text.
    - Wrong variables always raise it, and with any O(fail_on) so does a cluster that cannot be reached.
  returned: success
  type: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **SPEC_OPTION,
    "fail_on": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.status import cluster_status

    cluster_status(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
