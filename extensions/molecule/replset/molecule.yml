---
scenario:
  name: replset
