---
argument_specs:
  main:
    short_description: Deploy a whole MongoDB cluster
    version_added: 0.1.0
    author: The operatorless.mongodb contributors
    description:
      - Plans once, takes the cluster's lock if there is work, and runs the stages that have work, in order.
      - Reads the host's C(mongodb_*) variables, which C(docs/reference/variables.md) lists, and checks them before any write.
    options:
      cluster_parts:
        description: Deploy only these parts, within what C(mongodb_only) allows. Servers that come first must exist.
        type: list
        elements: str
        choices: [config_server, replsets, mongos, shards, users, storage, version, backup, monitoring, addons]
