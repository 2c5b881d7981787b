---
namespace: operatorless
name: mongodb
version: 0.11.8
readme: README.md
description: MongoDB replica sets and sharded clusters on Kubernetes, with an operator's care and no operator
authors:
  - The operatorless.mongodb contributors
license:
  - GPL-3.0-or-later
tags:
  - database
  - kubernetes
  - mongodb
dependencies: {}
# Galaxy requires the key, and the project has no public address.
repository: ""
build_ignore:
  - .*
  - Makefile
  - extensions
  - pyproject.toml
  - tests
  # What working in a clone leaves behind. An inventory or a kubeconfig may hold credentials.
  - "*/.*"
  - "*.log"
  - "*.orig"
  - "*.rej"
  - "*.tar.gz"
  - "*~"
  - "*kubeconfig"
  - examples/awx/context
  - group_vars
  - host_vars
  - inventory*
  - venv
