# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: conversion
short_description: Make a replica set the first shard of its cluster
version_added: 0.9.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Copies its users and roles to the config servers, adds it as a shard, and points the connection Secrets
    at the routers.
  - The config servers, the routers and the members must be deployed first. For any other cluster, it does nothing.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Make the replica set the first shard
  operatorless.mongodb.conversion:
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
    from ..module_utils._features.conversion.run import finish_conversion

    on_cluster(task, finish_conversion)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
