# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: pvc_expansion
short_description: Grow the volumes of StatefulSets
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Grows every claim of a claim template side by side, those without a pod too, and waits for their real capacity.
    Only then does it recreate the StatefulSet with the larger template. No pod restarts.
  - Before the first write it checks that the claims are bound, that their class can expand, and that quotas and limit
    ranges allow all of them together. Sizes compare as bytes, and capacity above the request is no change.
  - While the StatefulSet is being recreated, its definition is kept in the ConfigMap C(NAME-saved-statefulset).
    The next run finishes what a killed one left.
  - It serves any StatefulSet, whoever made it.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.lock
options:
  namespace:
    description: The namespace, which must exist.
    type: str
    required: true
  owner:
    description: If given, a StatefulSet that this collection does not manage for that owner is an error.
    type: str
  volumes:
    description: The claim templates to grow.
    type: list
    elements: dict
    required: true
    suboptions:
      statefulset:
        description: The StatefulSet's name. One that does not exist yet is listed in RV(missing).
        type: str
        required: true
      claim_template:
        description: The template's name. Needed only where there are several.
        type: str
      size:
        description: A Kubernetes quantity, such as V(20Gi). Less than the template has is an error.
        type: str
        required: true
      storage_class:
        description: If given, volumes of another class are an error.
        type: str
  timeout:
    description: Seconds to wait while no claim makes progress.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Grow the data volumes of a database
  operatorless.mongodb.pvc_expansion:
    namespace: shop
    volumes:
      - statefulset: postgres
        claim_template: data
        size: 20Gi
  register: growth

- name: Show the pods that must restart for their file system to grow
  ansible.builtin.debug:
    var: growth.restart_needed
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
restart_needed:
  description:
    - Pods whose file system grows only when they restart. Their StatefulSet keeps its template until they have, and the
      module has run again.
  returned: success
  type: list
  elements: str
missing:
  description: The StatefulSets that do not exist.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    "namespace": {"type": "str", "required": True},
    "owner": {"type": "str"},
    "volumes": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "statefulset": {"type": "str", "required": True},
            "claim_template": {"type": "str"},
            "size": {"type": "str", "required": True},
            "storage_class": {"type": "str"},
        },
    },
    "timeout": {"type": "int", "default": 300},
}


def operate(task: Task) -> None:
    from ..module_utils._features.volumes.run import pvc_expansion

    pvc_expansion(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
