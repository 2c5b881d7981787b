# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: command
short_description: Run one MongoDB command on a cluster
version_added: 0.8.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - It goes through the Kubernetes API and has every right, so it needs no route to the pods and no password.
  - A command that is known only to read also runs in check mode, and is never a change.
  - Any other takes the cluster's lock, and is sent only once. The replies of C(createIndexes), C(insert), C(update) and
    C(delete) say whether they changed anything. All others count as a change.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  command:
    description:
      - A mapping whose first key is the command's name, the same as JSON text, or that name alone.
      - Dates and other BSON types are written as Extended JSON.
    type: raw
    required: true
  database:
    description: The database to run it on.
    type: str
    default: admin
  target:
    description: A replset's name, for its primary, or a member's pod. By default a router, or else the primary.
    type: str
  timeout:
    description: Seconds to wait for the reply.
    type: int
    default: 600
"""

EXAMPLES = r"""
- name: Create an index, unless it exists
  operatorless.mongodb.command:
    database: store
    command:
      createIndexes: orders
      indexes:
        - name: by_customer
          key: {customer: 1, placed: -1}

- name: Seed a document, and leave later edits alone
  operatorless.mongodb.command:
    database: store
    command:
      update: settings
      updates:
        - q: {_id: currency}
          u: {$setOnInsert: {code: EUR}}
          upsert: true

- name: See whether a collection is sharded
  operatorless.mongodb.command:
    database: config
    command:
      find: collections
      filter: {_id: store.orders, unsplittable: {$ne: true}}
  register: sharded

- name: Shard it
  operatorless.mongodb.command:
    command:
      shardCollection: store.orders
      key: {customer: 1}
  when: sharded.documents | length == 0
"""

RETURN = r"""
reply:
  description: MongoDB's reply as Extended JSON. For a command with a cursor, it has only C(ok).
  returned: when the command was run
  type: dict
documents:
  description: What C(find), C(aggregate), C(listCollections) or C(listIndexes) found. More than 10,000 are an error.
  returned: when the command was run
  type: list
  elements: dict
steps:
  description: The command's name and database, unless it only reads.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "command": {"type": "raw", "required": True, "no_log": True},
    "database": {"type": "str", "default": "admin"},
    "target": {"type": "str"},
    "timeout": {"type": "int", "default": 600},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.cluster import on_cluster
    from ..module_utils._features.commands.run import run_command
    from ..module_utils._features.commands.spec import parse_command

    command = parse_command(task.options["command"], task.options["database"])
    on_cluster(task, lambda run: run_command(run, command), None if command.only_reads else "command")


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
