# Copyright (c) The operatorless.mongodb contributors
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - Python 3.11 or newer
  - cryptography, kubernetes, pymongo and PyYAML
attributes:
  check_mode:
    description: Lists the steps and stores nothing.
    support: full
  diff_mode:
    description: Shows how objects change. The values of Secrets are hidden.
    support: full
  action_group:
    description: Use C(group/operatorless.mongodb.kubernetes) in C(module_defaults) to set the connection once.
    support: full
    membership: [operatorless.mongodb.kubernetes]
notes:
  - Each connection option can come from the environment, as C(K8S_AUTH_) and its name or alias in capitals.
    A server that an option names is never combined with a login from the environment's kubeconfig, or the reverse.
  - With no connection option, the kubeconfig in E(KUBECONFIG) or C(~/.kube/config) is used.
    The service account of the pod that Ansible runs in is never used.
options:
  kubeconfig:
    description: A kubeconfig's path, or its content. By default the variable C(mongodb_kubeconfig).
    type: raw
  context:
    description: The kubeconfig's context. By default the variable C(mongodb_context).
    type: str
  expected_server:
    description: Fail unless this is the API server's URL. By default the variable C(mongodb_kube_server).
    type: str
  caller:
    description: Who runs which playbook, for the cluster's history. It is filled in for you.
    type: dict
  host:
    description: The API server's URL. No kubeconfig is read beside it unless one is named.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: A name for basic authentication.
    type: str
  password:
    description: The password for basic authentication.
    type: str
  validate_certs:
    description: Whether to verify the API server's certificate. It is verified unless this or the kubeconfig says no.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the API server's CA.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of that certificate's key.
    type: path
    aliases: [key_file]
  proxy:
    description: The URL of an HTTP or SOCKS5 proxy.
    type: str
  no_proxy:
    description: Hosts, domains and networks to reach without the proxy, separated by commas.
    type: str
  proxy_headers:
    description: Headers for the proxy. In the environment, C(K8S_AUTH_PROXY_HEADERS_) and the key in capitals.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the C(Proxy-Authorization) header.
        type: str
      basic_auth:
        description: C(user:password) for the C(Authorization) header.
        type: str
      user_agent:
        description: The C(User-Agent) header.
        type: str
  persist_config:
    description: Whether to save a refreshed token in the kubeconfig.
    type: bool
  impersonate_user:
    description: A user to act as.
    type: str
  impersonate_groups:
    description: Groups to act as.
    type: list
    elements: str
"""

    LOCK = r"""
options:
  lock:
    description:
      - What M(operatorless.mongodb.cluster_lock) returned. The module renews it, and stops writing if it is lost.
      - Without it, a module that takes C(spec) holds the cluster's lock by itself for as long as it writes.
    type: dict
"""

    SPEC = r"""
options:
  spec:
    description: The cluster's C(mongodb_*) variables, without that prefix. By default those of the host.
    type: dict
"""
