# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: diagnose
short_description: Gather a bundle for a support case
version_added: 0.10.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Writes a cluster's objects, Events, present and previous logs, MongoDB's own status and the history to a new folder
    on the control host. It changes nothing in Kubernetes.
  - It works while the cluster is down, and with an inventory that has errors. What cannot be had is listed.
  - The values of Secrets are left out, and are hidden wherever else they turn up. Logs may still quote your documents.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
options:
  path:
    description: The folder on the control host in which the bundle's own folder is made. By default the current one.
    type: str
  name:
    description: The cluster's name. By default C(mongodb_name), or else the host's.
    type: str
  namespace:
    description: Where it runs. By default C(mongodb_namespace), or else V(mongodb).
    type: str
  log_lines:
    description: How many of the last lines of each log to take.
    type: int
    default: 5000
"""

EXAMPLES = r"""
- name: Gather a bundle, with longer logs
  operatorless.mongodb.diagnose:
    path: /var/tmp/cases
    log_lines: 50000
  register: gathered
"""

RETURN = r"""
path:
  description: The bundle's folder, which is named for the host and the time.
  returned: success
  type: str
files:
  description: The files in it.
  returned: success
  type: list
  elements: str
missing:
  description: What could not be gathered, and why.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **SPEC_OPTION,
    "path": {"type": "str"},
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "log_lines": {"type": "int", "default": 5000},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.diagnose import diagnose

    diagnose(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
