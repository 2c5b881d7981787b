---
# A play takes only the tags that were asked for. If it had them all, --skip-tags users would skip everything.
operatorless_parts: [config_server, replsets, mongos, shards, users, storage, version, backup, monitoring, addons]
operatorless_tags: "{{ ansible_run_tags | intersect(operatorless_parts) }}"
