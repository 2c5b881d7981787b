---
scenario:
  name: sharded
