# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: expose
short_description: Keep the Services that lead to a cluster from outside
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Creates and corrects the Services of each group's C(expose) option, one for each member or one for the routers.
  - M(operatorless.mongodb.members) tells the members their outside addresses, and
    M(operatorless.mongodb.cluster_prune) deletes a Service that is no longer wanted.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  parts:
    description: Whose Services.
    type: list
    elements: str
    choices: [config_server, replsets, mongos]
    default: [config_server, replsets, mongos]
"""

EXAMPLES = r"""
- name: Expose the routers of the host's cluster
  operatorless.mongodb.expose:
    parts: [mongos]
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
    "parts": {
        "type": "list",
        "elements": "str",
        "choices": ["config_server", "replsets", "mongos"],
        "default": ["config_server", "replsets", "mongos"],
    },
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.exposure.run import keep_exposure

    on_cluster(task, keep_exposure)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
