# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: atlas_deployment
short_description: Keep a deployment in MongoDB Atlas
version_added: 0.2.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Creates, updates, pauses, resumes and deletes a dedicated, Flex or free deployment, and writes connection Secrets.
  - Only the fields that are set are compared, and sizes that autoscaling chose are left alone.
  - An option that the task does not set comes from the host's variable C(mongodb_atlas_OPTION). O(name), O(namespace),
    O(paused) and O(deletion_protection) come from C(mongodb_OPTION).
  - Credentials come from the options, else O(credentials_secret), else the environment, else
    O(global_credentials_secret). Kubernetes is reached only for such a Secret, or for O(connection_secrets).
  - It has been tested against a stand-in, and has not been run against live Atlas.
requirements:
  - requests
extends_documentation_fragment:
  - operatorless.mongodb.common
options:
  name:
    description: The deployment's name. By default the one in O(deployment) or O(definition), else the host's.
    type: str
  project:
    description: The name of the Atlas project, which must exist. Give this or O(project_id).
    type: str
  project_id:
    description: The project's ID.
    type: str
  state:
    description: V(present), the default, or V(absent).
    type: str
  deployment:
    description:
      - The cluster's description, with the Atlas API's field names in snake_case or camelCase.
      - It has C(replication_specs), or C(provider_settings) as in the legacy form. M2, M5 and serverless become Flex.
    type: raw
  definition:
    description:
      - An C(AtlasDeployment) and the resources that it refers to, as YAML text, a mapping or a list.
        The other options win over it.
      - By default the content of the file that C(mongodb_atlas_file) names on the control host.
    type: raw
  process_args:
    description: Advanced process options, such as C(javascript_enabled) and C(oplog_size_mb).
    type: raw
  backup:
    description: The backup schedule, with the items of its policy under C(policy). It turns backups on.
    type: raw
  paused:
    description: Whether the deployment is paused. By default it stays as it is.
    type: raw
  deletion_protection:
    description: Whether to refuse O(state=absent). True by default.
    type: raw
  resource_policy:
    description:
      - With V(keep), O(state=absent) removes the connection Secrets and leaves the deployment in Atlas.
      - V(delete) overrides O(deletion_protection).
    type: str
  reconciliation_policy:
    description: With V(skip), nothing is read or written. V(reconcile) is the default.
    type: str
  adopt:
    description: Whether to change or delete a deployment that the collection did not create, and that differs.
    type: raw
  wait:
    description: Whether to wait for Atlas, as by default. If not, the steps that must wait are left for the next run.
    type: raw
  timeout:
    description: The longest that one wait may take, in seconds. 3600 by default.
    type: raw
  plan_id:
    description: Change nothing unless the plan has one of these IDs, which are separated by commas.
    type: str
    version_added: 0.4.0
  allow_disruption:
    description: The most that the plan may cause. V(none), V(restart), or V(election), which is the default.
    type: str
    version_added: 0.4.0
  namespace:
    description: The namespace of the Secrets, V(mongodb) by default. It is created if need be.
    type: str
  connection_secrets:
    description:
      - A list with an entry for each database user who gets a Secret. The users must exist in Atlas.
      - An entry has C(username), either C(password) or C(password_secret_ref), and optionally C(secret_name).
      - The Secrets of users who are no longer listed are removed.
    type: raw
  client_id:
    description: A service account's client ID. In the environment, E(MONGODB_ATLAS_CLIENT_ID).
    type: str
  client_secret:
    description: Its secret. In the environment, E(MONGODB_ATLAS_CLIENT_SECRET).
    type: str
  public_key:
    description: The public part of an API key. In the environment, E(MONGODB_ATLAS_PUBLIC_KEY).
    type: str
  private_key:
    description: Its private part. In the environment, E(MONGODB_ATLAS_PRIVATE_KEY).
    type: str
  credentials_secret:
    description:
      - The project's own Secret, as a name or a mapping with C(name) and C(namespace).
      - It has the keys C(clientId) and C(clientSecret), or C(publicApiKey) and C(privateApiKey).
    type: raw
  global_credentials_secret:
    description: A Secret of the same form, for projects that have no other credentials.
    type: raw
  government:
    description: Whether this is Atlas for Government, with its address and its limits.
    type: raw
  base_url:
    description: Another address for Atlas. In the environment, E(MONGODB_ATLAS_BASE_URL).
    type: str
"""

EXAMPLES = r"""
- name: Keep a replica set, and a Secret for the application
  operatorless.mongodb.atlas_deployment:
    name: orders
    project: Shop
    credentials_secret: atlas-shop
    namespace: shop
    deployment:
      provider_settings: {provider_name: AWS, region_name: EU_WEST_1, instance_size_name: M10}
      tags: {team: checkout}
    connection_secrets:
      - username: app
        password_secret_ref: {name: app-password}

- name: Apply a file that was written for MongoDB's operator
  operatorless.mongodb.atlas_deployment:
    project: Shop
    definition: "{{ lookup('ansible.builtin.file', 'orders.yaml') }}"
"""

RETURN = r"""
steps:
  description: What was changed, or in check mode would be, in order and in plain words.
  returned: always
  type: list
  elements: str
plan_id:
  description: The value for O(plan_id) that binds a later run to the plan that this one began with.
  returned: success
  type: str
  version_added: 0.4.0
pending:
  description: The steps that are left for the next run, because O(wait) is false.
  returned: success
  type: list
  elements: str
autoscaled:
  description: The sizes that differ from the spec because of autoscaling.
  returned: success
  type: list
  elements: str
  sample: [electableSpecs.instanceSize M10 -> M30]
name:
  description: The deployment's name.
  returned: success
  type: str
project_id:
  description: The project's ID.
  returned: success
  type: str
state:
  description: V(IDLE), V(CREATING), V(UPDATING), V(REPAIRING), V(DELETING) or V(ABSENT). In check mode, as it is now.
  returned: success
  type: str
paused:
  description: Whether it is paused.
  returned: success
  type: bool
tier:
  description: V(dedicated), V(flex) or V(free). Null if it is absent.
  returned: success
  type: str
mongodb_version:
  description: The version that runs.
  returned: success
  type: str
replica_sets:
  description: The C(id), C(zone_name), C(instance_size) and C(regions) of each shard. Atlas lists none for Flex.
  returned: success
  type: list
  elements: dict
connection_strings:
  description: C(standard) and C(standard_srv), and any of C(private), C(private_srv) and C(private_endpoint). No login.
  returned: success
  type: dict
secrets:
  description: The names of the connection Secrets.
  returned: success
  type: list
  elements: str
conditions:
  description:
    - Each has C(type), C(status), C(reason) and C(message).
    - C(Ready) is V(True) when nothing is left to do, and C(DeploymentReady) when the deployment also serves.
  returned: unless skipped
  type: list
  elements: dict
"""

from ..module_utils._base.task import CONNECTION_OPTIONS, Task, run_as_module

OPTIONS = {
    **CONNECTION_OPTIONS,
    **{name: {"type": "str"} for name in ("name", "project", "project_id", "state", "namespace", "base_url")},
    **{name: {"type": "str"} for name in ("resource_policy", "reconciliation_policy", "plan_id", "allow_disruption")},
    **{name: {"type": "raw"} for name in ("deployment", "process_args", "backup", "paused", "deletion_protection")},
    **{name: {"type": "raw"} for name in ("adopt", "wait", "timeout", "government")},
    **{name: {"type": "raw", "no_log": False} for name in ("credentials_secret", "global_credentials_secret")},
    **{name: {"type": "raw", "no_log": True} for name in ("definition", "connection_secrets")},
    **{name: {"type": "str", "no_log": True} for name in ("client_id", "client_secret", "public_key", "private_key")},
}


def operate(task: Task) -> None:
    from ..module_utils._atlas.engine import atlas_deployment

    atlas_deployment(task)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
