# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: monitoring
short_description: Keep a cluster's PodMonitor and PrometheusRule
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - With C(mongodb_monitoring), it keeps each of the two where the Kubernetes cluster knows that kind. Without, it
    deletes them.
  - The exporters are part of the members' pods, and so come with a rollout.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Keep the alerts of the host's cluster
  operatorless.mongodb.monitoring:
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
    from ..module_utils._features.monitoring.run import keep_monitoring

    on_cluster(task, keep_monitoring)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
