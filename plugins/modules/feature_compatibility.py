# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: feature_compatibility
short_description: Raise a cluster's feature compatibility version
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Raises it to C(mongodb_feature_compatibility_version). It does nothing where that is not set, and never lowers it.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Raise the version of the host's cluster
  operatorless.mongodb.feature_compatibility:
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
    from ..module_utils._features.versions.run import keep_compatibility

    on_cluster(task, keep_compatibility)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
