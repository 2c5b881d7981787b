---
galaxy_info:
  author: The operatorless.mongodb contributors
  description: Deploys a whole MongoDB cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
