---
galaxy_info:
  author: The operatorless.mongodb contributors
  description: Sets up a cluster's backup agents, storage and schedules
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
