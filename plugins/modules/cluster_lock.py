# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_lock
short_description: Take or release a cluster's lock
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - The lock is the Lease C(NAME-mongodb-lock). A second run waits for it, for C(mongodb_timeout) seconds at most.
  - Modules that are given the lock renew it. It expires 15 seconds after the last renewal.
  - Creates the cluster's namespace if that is missing.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  state:
    description: V(released) needs O(lock).
    type: str
    choices: [held, released]
    default: held
  outcome:
    description:
      - With O(state=released), what the cluster's history is to say of the work.
      - It says V(failed) in any case if a module failed under the lock.
    type: str
    choices: [succeeded, failed]
    default: succeeded
    version_added: 0.10.0
"""

EXAMPLES = r"""
- name: Take the lock
  operatorless.mongodb.cluster_lock:
  register: held

- name: Work under it
  block:
    - name: Correct the users
      operatorless.mongodb.users:
        lock: "{{ held.lock }}"
  always:
    - name: Release the lock
      operatorless.mongodb.cluster_lock:
        lock: "{{ held.lock }}"
        state: released
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
lock:
  description: The value for other modules' C(lock) option. Null in check mode.
  returned: when O(state=held)
  type: dict
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "state": {"type": "str", "choices": ["held", "released"], "default": "held"},
    "outcome": {"type": "str", "choices": ["succeeded", "failed"], "default": "succeeded"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.lock import cluster_lock

    cluster_lock(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
