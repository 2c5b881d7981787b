---
# A play takes only the tags that were asked for. If it had them all, --skip-tags users would skip everything.
operatorless_parts: [config_server, replsets, mongos, shards, users, storage, version, backup, monitoring, addons]
operatorless_asked: "{{ ansible_run_tags | operatorless.mongodb.own_tags }}"
operatorless_tags: "{{ operatorless_asked | intersect(operatorless_parts) | difference(ansible_skip_tags) }}"
