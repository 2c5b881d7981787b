"""The tag by which a cluster is known as ours. It is kept in Atlas, so a run needs no Kubernetes."""

from __future__ import annotations

from .._base.data import Json
from .._base.errors import Refusal
from .fields import MOST_TAGS, RECORD_PREFIX

KEY = f"{RECORD_PREFIX}format"
FORMAT = "1"


class NewerRecord(Refusal):
    """What a later release meant by its record cannot be guessed."""


def tags_of(cluster: Json) -> dict[str, str]:
    return {tag["key"]: tag["value"] for tag in cluster.get("tags", [])}


def is_ours(cluster: Json) -> bool:
    found = tags_of(cluster).get(KEY)
    if found not in (None, FORMAT):
        raise NewerRecord(
            f"The tag {KEY} of {cluster['name']} is '{found}', and this release knows only '{FORMAT}'. "
            "A newer version of the collection manages it: upgrade operatorless.mongodb."
        )
    return found is not None


def stamped(tags: dict[str, str]) -> dict[str, str]:
    if len(tags.keys() - {KEY}) > MOST_TAGS:
        raise Refusal("The cluster has all the 50 tags that Atlas allows, and the collection needs one. Remove one.")
    return tags | {KEY: FORMAT}
