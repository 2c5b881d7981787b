# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: revision
short_description: Run companion workloads as named revisions
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - First deletes the Deployment and ServiceAccount of each revision that is inactive or no longer listed. Then gives
    the active one its own, and waits until every pod is current and available.
  - The Service has the workload's name, and so its address lasts from one revision to the next. It is deleted when no
    active revision has a port or a TLS Secret.
  - To go back, activate the older revision. It serves any workload.
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.lock
options:
  namespace:
    description: The namespace, which must exist.
    type: str
    required: true
  owner:
    description: Whose objects these are. An object of the same name with another owner is never touched.
    type: str
    required: true
  timeout:
    description: Seconds to wait for a Deployment. A pod that keeps failing ends the wait sooner.
    type: int
    default: 300
  prune:
    description: Also delete the owner's workloads that are not listed, if they have these labels. V({}) is all.
    type: dict
  workloads:
    description: The workloads.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      labels:
        description: Labels for its objects and pods.
        type: dict
      revisions:
        description: Its revisions.
        type: list
        elements: dict
        required: true
        suboptions:
          name:
            description: Its name. Its Deployment and ServiceAccount are called C(WORKLOAD-NAME).
            type: str
            required: true
          state:
            description: At most one is active.
            type: str
            choices: [active, inactive]
            required: true
          image:
            description: Its image. A revision with only a name and a state has no workload, and does nothing.
            type: str
          command:
            description: Replaces the image's entrypoint.
            type: list
            elements: str
          args:
            description: Its arguments.
            type: list
            elements: str
          env:
            description: A mapping of names to values, or a Kubernetes list.
            type: raw
          env_from:
            description: As C(envFrom) of a container.
            type: list
            elements: dict
          replicas:
            description: How many pods. By default one.
            type: int
          port:
            description: The port that it listens on. It gets a Service, and is ready once the port is open.
            type: int
          tls_secret:
            description: A Secret to mount at C(/etc/tls). It gets a Service, on port 9443 unless it has another.
            type: str
          secrets:
            description: Secrets to mount, each with C(name) and C(path). When one changes, the pods are replaced.
            type: list
            elements: dict
          image_pull_secrets:
            description: Names of pull Secrets.
            type: raw
          pull_secrets_from:
            description: A ServiceAccount whose pull Secrets it gets as well.
            type: raw
          runtime_config_ref:
            description: A ConfigMap whose key C(pod.yaml) overrides the pod spec. The container is C(main).
            type: raw
          resources:
            description: The container's C(requests) and C(limits).
            type: dict
          image_pull_policy:
            description: As C(imagePullPolicy) of a container.
            type: str
          annotations:
            description: For the pods.
            type: dict
          node_selector:
            description: As C(nodeSelector) of a pod.
            type: dict
          tolerations:
            description: As C(tolerations) of a pod.
            type: list
            elements: dict
          pod_security_context:
            description: Merged over a default that passes Pod Security C(restricted).
            type: dict
          container_security_context:
            description: Merged over a default with a read-only root and no capabilities.
            type: dict
"""

EXAMPLES = r"""
- name: Go from one revision of a dashboard to the next
  operatorless.mongodb.revision:
    namespace: shop
    owner: tools
    workloads:
      - name: dashboard
        revisions:
          - {name: v1, state: inactive, image: "dashboard:1", port: 8080}
          - {name: v2, state: active, image: "dashboard:2", port: 8080}
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
workloads:
  description: For each name, the Deployment of its active revision, or null.
  returned: success
  type: dict
  sample: {dashboard: dashboard-v2}
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, LOCK_OPTION, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **LOCK_OPTION,
    "namespace": {"type": "str", "required": True},
    "owner": {"type": "str", "required": True},
    "timeout": {"type": "int", "default": 300},
    "prune": {"type": "dict"},
    "workloads": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "labels": {"type": "dict"},
            "revisions": {
                "type": "list",
                "elements": "dict",
                "required": True,
                "options": {
                    "name": {"type": "str", "required": True},
                    "state": {"type": "str", "choices": ["active", "inactive"], "required": True},
                    "image": {"type": "str"},
                    "command": {"type": "list", "elements": "str"},
                    "args": {"type": "list", "elements": "str"},
                    "env": {"type": "raw"},
                    "env_from": {"type": "list", "elements": "dict"},
                    "replicas": {"type": "int"},
                    "port": {"type": "int"},
                    "tls_secret": {"type": "str", "no_log": False},
                    "secrets": {"type": "list", "elements": "dict", "no_log": False},
                    "image_pull_secrets": {"type": "raw", "no_log": False},
                    "pull_secrets_from": {"type": "raw", "no_log": False},
                    "runtime_config_ref": {"type": "raw"},
                    "resources": {"type": "dict"},
                    "image_pull_policy": {"type": "str"},
                    "annotations": {"type": "dict"},
                    "node_selector": {"type": "dict"},
                    "tolerations": {"type": "list", "elements": "dict"},
                    "pod_security_context": {"type": "dict"},
                    "container_security_context": {"type": "dict"},
                },
            },
        },
    },
}


def operate(task: Task) -> None:
    from ..module_utils._features.revisions.run import revision

    revision(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
