---
collections:
  # Your clone of operatorless.mongodb. Pin a tag or a commit, so that an apply job runs the code that planned.
  - name: https://git.example.com/platform/operatorless.mongodb.git
    type: git
    version: main
