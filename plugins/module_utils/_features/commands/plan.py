"""What a command's reply says of its effect."""

from __future__ import annotations

import json
from dataclasses import dataclass

from bson import json_util

from ..._base.data import Json
from ..._model.steps import Step
from .spec import Command

_GOSSIP = ("$clusterTime", "$configTime", "$topologyTime", "operationTime", "opTime", "electionId")
_EXISTS = (11000, 51003)  # A key, or a user.


@dataclass(frozen=True)
class RunCommand(Step):
    pass


def has_changed(name: str, reply: Json) -> bool:
    """Where the reply does not tell, it has."""
    match name:
        case "createIndexes":
            shards = reply["raw"].values() if "raw" in reply else [reply]
            return any(one.get("numIndexesAfter", 1) > one.get("numIndexesBefore", 0) for one in shards)
        case "update":
            return bool(reply["nModified"] or reply.get("upserted"))
        case "insert" | "delete":
            return bool(reply["n"])
    return True


def possible_effect(command: Command, code: int | None, transient: bool) -> str:
    """What a write may have done although it failed, or nothing if it is known to have been refused."""
    if transient and code not in _EXISTS:
        return "It may have taken effect, or still be running, so it is not sent again."
    # $merge keeps what it wrote before it failed.
    return "It may have written some or all of its documents." if command.name == "aggregate" else ""


def as_result(reply: Json, documents: list[Json]) -> Json:
    kept = {key: value for key, value in reply.items() if key not in _GOSSIP}
    return dict(json.loads(json_util.dumps({"reply": kept, "documents": documents})))
