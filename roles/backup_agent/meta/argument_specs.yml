---
argument_specs:
  main:
    short_description: Set a cluster's backups up, or take them down
    version_added: 0.2.0
    author: The operatorless.mongodb contributors
    description:
      - PBM's agents run beside the members, so it rolls the config servers and replica sets out too.
      - Reads the host's C(mongodb_*) variables, which C(docs/reference/variables.md) lists, and checks them before any write.
    options: {}
