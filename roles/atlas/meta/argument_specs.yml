---
argument_specs:
  main:
    short_description: Keep a deployment in MongoDB Atlas
    version_added: 0.2.0
    author: The operatorless.mongodb contributors
    description:
      - Keeps the deployment, and its connection Secrets in Kubernetes. The result is left in C(atlas_deployment).
      - Reads the host's C(mongodb_atlas_*) variables, which C(docs/guides/atlas.md) lists.
    options: {}
