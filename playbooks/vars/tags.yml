---
# A play takes only the tags that were asked for. If it had them all, --skip-tags users would skip everything.
operatorless_tags: "{{ ansible_run_tags | operatorless.mongodb.tagged_parts(ansible_skip_tags) }}"
