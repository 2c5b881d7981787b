---
argument_specs:
  main:
    short_description: Deploy a sharded cluster's routers
    version_added: 0.1.0
    author: The operatorless.mongodb contributors
    description:
      - Deploys the routers, and adds the shards. The config servers and replica sets must be up.
      - Reads the host's C(mongodb_*) variables, which C(docs/reference/variables.md) lists, and checks them before any write.
    options: {}
