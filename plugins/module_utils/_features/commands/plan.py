"""What a command's reply says of its effect."""

from __future__ import annotations

import json
from dataclasses import dataclass

from bson import json_util

from ..._base.data import Json
from ..._model.steps import Step

_GOSSIP = ("$clusterTime", "$configTime", "$topologyTime", "operationTime", "opTime", "electionId")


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


def as_result(reply: Json, documents: list[Json]) -> Json:
    kept = {key: value for key, value in reply.items() if key not in _GOSSIP}
    return dict(json.loads(json_util.dumps({"reply": kept, "documents": documents})))
