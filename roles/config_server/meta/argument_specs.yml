---
argument_specs:
  main:
    short_description: Deploy a sharded cluster's config servers
    version_added: 0.1.0
    author: The operatorless.mongodb contributors
    description:
      - Deploys the config servers, with their credentials and users. Run it before the shards and the routers.
      - Reads the host's C(mongodb_*) variables, which C(docs/reference/variables.md) lists, and checks them before any write.
    options: {}
