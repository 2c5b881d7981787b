# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: credentials
short_description: Keep a cluster's keyfile, certificates and connection Secrets
version_added: 0.1.0
author: The operatorless.mongodb contributors (!UNKNOWN)
description:
  - Records the cluster's identity, and generates whichever of its Secrets are missing.
  - Once the cluster has data, a missing keyfile, CA or password is an error, which
    M(operatorless.mongodb.recover) mends. M(operatorless.mongodb.rotation) replaces those that are there.
  - Renews a generated certificate at two thirds of its life. One of yours or of cert-manager's is checked and copied.
  - Running servers load a new certificate with no restart. A new CA goes through a phase that trusts both.
  - Also keeps the key of encryption at rest, and the Secrets that hold the passwords in C(configuration).
extends_documentation_fragment:
  - operatorless.mongodb.common
  - operatorless.mongodb.common.spec
  - operatorless.mongodb.common.lock
"""

EXAMPLES = r"""
- name: Generate what the host's cluster lacks
  operatorless.mongodb.credentials:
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
    from ..module_utils._cluster.run.credentials import credentials

    on_cluster(task, credentials)


if __name__ == "__main__":
    run_as_module(OPTIONS, operate)
