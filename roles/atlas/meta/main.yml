---
galaxy_info:
  author: The operatorless.mongodb contributors
  description: Keeps a deployment in MongoDB Atlas
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
