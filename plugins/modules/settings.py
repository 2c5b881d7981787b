# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: settings
short_description: Change the settings of running servers with no restart
version_added: 0.9.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Gives every server the runtime parameters, profiling, log levels and oplog size of its C(configuration).
  - Records them too, so that a server that restarts keeps them. Any other setting takes a rollout.
options:
  parts:
    description: The servers to change.
    type: list
    elements: str
    choices: [config_server, replsets, mongos]
    default: [config_server, replsets, mongos]
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Change the settings that need no restart
  operatorless.mongodb.settings:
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
    from ..module_utils._features.settings.run import keep_settings

    on_cluster(task, keep_settings)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
