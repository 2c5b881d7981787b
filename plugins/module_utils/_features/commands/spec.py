"""The options of the command module."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import datetime

import bson
from bson import json_util
from bson.errors import BSONError

from ..._base.data import Json
from ..._base.errors import InputError

_READS = frozenset(
    (
        *("aggregate", "balancerStatus", "buildInfo", "collStats", "count", "currentOp", "dataSize", "dbStats"),
        *("distinct", "explain", "find", "getCmdLineOpts", "getDefaultRWConcern", "getLog", "getParameter", "hello"),
        *("hostInfo", "listCollections", "listDatabases", "listIndexes", "listShards", "ping", "replSetGetConfig"),
        *("replSetGetStatus", "rolesInfo", "serverStatus", "top", "usersInfo"),
    )
)


@dataclass(frozen=True)
class Command:
    database: str
    document: Json = field(repr=False)  # It may hold a password.

    @property
    def name(self) -> str:
        return next(iter(self.document))

    @property
    def has_cursor(self) -> bool:
        return self.name in ("find", "aggregate", "listCollections", "listIndexes") and not self.document.get("explain")

    @property
    def only_reads(self) -> bool:
        stages = self.document.get("pipeline")
        writes = isinstance(stages, list) and any(
            isinstance(one, dict) and {"$out", "$merge"} & one.keys() for one in stages
        )
        return self.name in _READS and not writes


def _extended(mapping: Json) -> object:
    """$regex is also a query's operator, and as Extended JSON it would lose the operators beside it."""
    if isinstance(moment := mapping.get("$date"), str):  # Also as YAML writes one that had no quotes.
        return datetime.fromisoformat(moment)
    return mapping if "$regex" in mapping else json_util.object_hook(mapping)


def parse_command(written: object, database: str) -> Command:
    """No message quotes the command."""
    if isinstance(written, str) and written.strip().isalnum():
        written = {written.strip(): 1}
    try:
        document = json.loads(written if isinstance(written, str) else json.dumps(written), object_hook=_extended)
    except json.JSONDecodeError as error:
        raise InputError(
            "command", f"as text, it must be JSON, with its keys in double quotes. See character {error.pos + 1}."
        ) from None
    except (BSONError, ValueError, TypeError, ArithmeticError):
        raise InputError("command", "a value such as $oid or $date in it is not valid Extended JSON.") from None
    if not (document and isinstance(document, dict)):
        raise InputError("command", "expected a mapping whose first key is the command's name, or that name alone.")
    try:
        bson.encode(document)
    except OverflowError:
        raise InputError("command", 'a number in it exceeds 64 bits. Write it as {$numberDecimal: "…"}.') from None
    except (BSONError, ValueError):
        raise InputError("command", "a key or a text in it cannot be stored as BSON.") from None
    return Command(database, document)
