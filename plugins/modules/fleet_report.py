# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: Show the status of clusters as tables and as an HTML page
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Prints a table for each cluster, and can write them all to one page that loads nothing else.
  - It always runs on the control host, and reaches no cluster.
attributes:
  check_mode:
    description: Prints the tables, and does not write the page.
    support: full
  diff_mode:
    description: Shows nothing more.
    support: none
options:
  results:
    description: What M(operatorless.mongodb.cluster_status) returned, failed or not, by the name of each host.
    type: dict
    required: true
  path:
    description: Where to write the page. Its folder must exist.
    type: path
"""

EXAMPLES = r"""
- name: Write a page about one cluster
  operatorless.mongodb.fleet_report:
    results:
      orders: "{{ judged }}"
    path: fleet.html
"""

RETURN = r"""
clusters:
  description: The facts of each host's cluster, also where its task failed.
  returned: success
  type: dict
"""

from ..module_utils._base.task import Task, run_as_module

OPTIONS = {
    "results": {"type": "dict", "required": True},
    "path": {"type": "path"},
}


def operate(task: Task) -> None:
    from ..module_utils._features.status.run import fleet_report

    fleet_report(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
