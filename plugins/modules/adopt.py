# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: adopt
short_description: Take a running MongoDB over from its owner, hand it back, or end its adoption
version_added: 0.7.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - V(take) saves what the former owner has, frees the database from it, and makes its pods and claims the cluster's.
    The role C(cluster) must follow, and replaces the pods. A standalone is stopped, and is down until then.
  - V(back) restarts the servers with their former template, and gives everything back.
  - V(finish) closes the way back, and removes what only the former owner needed.
  - Each goes on from wherever a killed run stopped.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
options:
  source:
    description:
      - What runs the database now, as C(percona/NAME), C(helm/RELEASE), C(mongodbcommunity/NAME) or
        C(statefulset/NAME). Only V(take) needs it.
    type: str
  step:
    description: V(take), which is the default, V(back) or V(finish).
    type: str
  confirm:
    description:
      - The cluster's name, or a list that holds it. Check mode does without.
      - A host is skipped if this names only other clusters of the play.
    type: raw
"""

EXAMPLES = r"""
- name: Take the database of a Helm release
  operatorless.mongodb.adopt:
    source: helm/shop
    confirm: shop
  register: adoption

- name: Replace its pods
  ansible.builtin.include_role:
    name: operatorless.mongodb.cluster
  when: adoption.deploy
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
deploy:
  description: Whether the role C(cluster) is to follow.
  returned: success
  type: bool
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, SPEC_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    **SPEC_OPTION,
    "source": {"type": "str"},
    "step": {"type": "str"},
    "confirm": {"type": "raw"},
}


def operate(task: Task) -> None:
    from ..module_utils._cluster.run.adoption.adopt import adopt

    adopt(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
