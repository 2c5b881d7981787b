# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: hook_script
short_description: Keep hook scripts in ConfigMaps
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Gives each script an immutable ConfigMap with the key C(hook.sh), named after the hook and a hash of the script.
    A pod template that mounts it therefore changes whenever the script does.
  - A generated ConfigMap is deleted once it is no longer asked for and no pod, StatefulSet, Deployment, DaemonSet or
    CronJob uses it. While one does, it stays, and a later run deletes it.
  - It serves any workload. Every hook is checked before the first write.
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
  hooks:
    description: The hooks.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The start of the ConfigMap's name.
        type: str
        required: true
      script:
        description:
          - The script, of at most 1 MiB. An empty one means no hook.
          - A byte-order mark is dropped, and CRLF line ends become LF.
        type: str
      config_map_ref:
        description: A ConfigMap of your own, which must have the key C(hook.sh). It wins over O(hooks[].script).
        type: dict
        suboptions:
          name:
            description: Its name.
            type: str
      labels:
        description: More labels for the generated ConfigMap.
        type: dict
      state:
        description: V(absent) is the same as giving no script and no reference.
        type: str
        choices: [present, absent]
        default: present
  exclusive:
    description: Also delete the owner's unused hooks that are not listed, such as those of a removed component.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep two hooks, and no others
  operatorless.mongodb.hook_script:
    namespace: shop
    owner: web
    exclusive: true
    hooks:
      - name: web-hook
        script: echo "starting on $HOSTNAME"
      - name: worker-hook
        config_map_ref:
          name: my-own-hook
  register: written

- name: Show which ConfigMap to mount
  ansible.builtin.debug:
    var: written.hooks['web-hook'].config_map
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
hooks:
  description:
    - For each hook's name, C(config_map) is the ConfigMap to mount and C(digest) a hash of its content.
      Both are null where there is no hook.
    - Put the digest in a pod annotation to have an edit of a referenced ConfigMap replace the pods.
  returned: success
  type: dict
  sample: {web-hook: {config_map: web-hook-3f1c9a77e0, digest: 9be2d41c05}}
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    "namespace": {"type": "str", "required": True},
    "owner": {"type": "str", "required": True},
    "hooks": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "script": {"type": "str"},
            "config_map_ref": {"type": "dict", "options": {"name": {"type": "str"}}},
            "labels": {"type": "dict"},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
    },
    "exclusive": {"type": "bool", "default": False},
}


def operate(task: Task) -> None:
    from ..module_utils._features.hooks.run import hook_script

    hook_script(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
