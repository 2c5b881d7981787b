---
argument_specs:
  main:
    short_description: Deploy a cluster's replica sets
    version_added: 0.1.0
    author: The operatorless.mongodb contributors
    description:
      - Deploys the replica sets, with their credentials and users. In a sharded cluster these are the shards.
      - Reads the host's C(mongodb_*) variables, which C(docs/reference/variables.md) lists, and checks them before any write.
    options: {}
