"""The commands that only a replica set across sites needs."""

from __future__ import annotations

from bson import Timestamp

from .._base.data import Json, dig
from .server import Server

TURN = "operatorlessTurn"


def take_turn(primary: Server, site: str, run: str, seconds: int) -> tuple[str, bool]:
    """The site that has the turn now, and whether this run had it last too. The primary's clock times it."""
    mine = {"$eq": ["$site", {"$literal": site}]}
    free = {"$or": [mine, {"$lt": [{"$ifNull": ["$until", 0]}, "$$NOW"]}]}
    taken = {"_id": "turn", "site": {"$literal": site}, "run": {"$literal": run}}
    taken |= {"until": {"$add": ["$$NOW", seconds * 1000]}, "again": {"$eq": ["$run", {"$literal": run}]}}
    command = {"findAndModify": TURN, "query": {"_id": "turn"}, "upsert": True, "new": True}
    command |= {"update": [{"$replaceWith": {"$cond": [free, taken, "$$ROOT"]}}], "writeConcern": {"w": "majority"}}
    turn = primary.run(command, seconds=10)["value"]
    return turn["site"], turn["run"] == run and turn["again"]


def end_turn(primary: Server, run: str) -> None:
    primary.run({"delete": TURN, "deletes": [{"q": {"run": run}, "limit": 1}], "writeConcern": {"w": 1}})


def knock(member: Server, config: Json, address: str) -> None:
    """Has it dial that address, as it would any member that told it of a newer config.

    It goes on dialling until the next election or change of the config. No other command shows whom it can reach.
    """
    newer = {"configVersion": config["version"] + 1, "configTerm": config.get("term", -1)}
    member.run({"replSetHeartbeat": config["_id"], **newer, "term": 0, "from": address, "hbv": 1})


def connected_to(member: Server) -> set[str]:
    """The addresses at which it has logged in as a member."""
    hosts = dig(member.run({"connPoolStats": 1}), "pools", "NetworkInterfaceTL-ReplNetwork", default={})
    return {host for host, pool in hosts.items() if dig(pool, "inUse") or dig(pool, "available")}


def raise_term(member: Server, config: Json, term: int) -> None:
    """A member takes on the term of any candidate, also of one that it refuses."""
    never = {"ts": Timestamp(0, 0), "t": -1}
    candidate = {"setName": config["_id"], "dryRun": True, "term": term, "candidateIndex": 0}
    candidate |= {"configVersion": 0, "configTerm": 0, "lastAppliedOpTime": never}
    member.run({"replSetRequestVotes": 1, **candidate})
