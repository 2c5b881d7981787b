# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: statefulset
short_description: Keep StatefulSets, with their ServiceAccounts and governing Services
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Ensures each StatefulSet's ServiceAccount, governing Service and ConfigMaps, then creates, updates or deletes it.
  - It writes only when a field that it was given differs, or is no longer given. Others' fields are left alone.
  - It deletes no pod and waits for none. Kubernetes replaces pods as C(spec.updateStrategy) says.
  - It serves any workload. A change to an immutable field is an error that names the field, before the first write.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.lock
options:
  namespace:
    description: The namespace, which must exist.
    type: str
    required: true
  owner:
    description:
      - Whose objects these are. It becomes the label C(app.kubernetes.io/instance).
      - An object of the same name with another owner is an error, and is never touched.
    type: str
    required: true
  statefulsets:
    description: The StatefulSets.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      state:
        description:
          - V(absent) deletes it with its ConfigMaps, and its Service and ServiceAccount if they are the owner's and
            no other StatefulSet uses them. Claims follow the StatefulSet's own retention policy, which by default
            keeps them.
        type: str
        choices: [present, absent]
        default: present
      spec:
        description:
          - The StatefulSet's C(spec), as Kubernetes spells it. Required unless it is to be absent.
          - C(serviceName) defaults to the name, and C(selector) to the labels of the pod template.
        type: dict
      labels:
        description: Labels for the StatefulSet and, by default, its companions.
        type: dict
      annotations:
        description: Annotations for the StatefulSet.
        type: dict
      hold_replicas:
        description: Use C(spec.replicas) only at creation, and afterwards keep whatever the count is.
        type: bool
        default: false
      service:
        description: The governing Service. Where StatefulSets share one, the first in the list defines it.
        type: dict
        suboptions:
          create:
            description: If V(false), the Service is someone else's, and is left alone.
            type: bool
            default: true
            version_added: 0.7.0
          spec:
            description: Fields of its C(spec). By default it is headless and selects the StatefulSet's pods.
            type: dict
          labels:
            description: Its labels, instead of the StatefulSet's.
            type: dict
      service_account:
        description: The ServiceAccount that the pod template names, unless that is C(default).
        type: dict
        suboptions:
          create:
            description: If V(false), the account is someone else's and must exist.
            type: bool
            default: true
          labels:
            description: Its labels, instead of the StatefulSet's.
            type: dict
      config_maps:
        description:
          - Immutable ConfigMaps for the pods. Give new content a new name.
          - Those that are no longer listed are deleted by the first run that finds them unused.
        type: list
        elements: dict
        suboptions:
          name:
            description: Its name.
            type: str
            required: true
          data:
            description: Its keys and texts.
            type: dict
            required: true
"""

EXAMPLES = r"""
- name: Run a cache, and leave its size to an autoscaler
  operatorless.mongodb.statefulset:
    namespace: shop
    owner: cache
    statefulsets:
      - name: cache
        hold_replicas: true
        service:
          spec:
            ports: [{name: cache, port: 11211}]
        spec:
          replicas: 3
          template:
            metadata:
              labels: {app: cache}
            spec:
              serviceAccountName: cache
              containers:
                - name: cache
                  image: memcached:1.6

- name: Remove it
  operatorless.mongodb.statefulset:
    namespace: shop
    owner: cache
    statefulsets:
      - name: cache
        state: absent
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
statefulsets:
  description:
    - For each name, C(change) is V(none), V(created), V(deleted), V(pods) where the change needs new pods, or
      V(in_place) where it does not, as with labels, annotations and the replica count.
  returned: success
  type: dict
  sample: {cache: {change: pods}}
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    "namespace": {"type": "str", "required": True},
    "owner": {"type": "str", "required": True},
    "statefulsets": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "spec": {"type": "dict"},
            "labels": {"type": "dict"},
            "annotations": {"type": "dict"},
            "hold_replicas": {"type": "bool", "default": False},
            "service": {
                "type": "dict",
                "options": {
                    "create": {"type": "bool", "default": True},
                    "spec": {"type": "dict"},
                    "labels": {"type": "dict"},
                },
            },
            "service_account": {
                "type": "dict",
                "options": {"create": {"type": "bool", "default": True}, "labels": {"type": "dict"}},
            },
            "config_maps": {
                "type": "list",
                "elements": "dict",
                "options": {"name": {"type": "str", "required": True}, "data": {"type": "dict", "required": True}},
            },
        },
    },
}


def operate(task: Task) -> None:
    from ..module_utils._features.statefulsets.run import statefulset

    statefulset(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
