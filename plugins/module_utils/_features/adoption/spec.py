"""`mongodb_adopt_from` and `mongodb_adopt_step`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._base import values
from ..._base.errors import InputError

FROM = "mongodb_adopt_from"
RESOURCES = {"percona": "PerconaServerMongoDB", "mongodbcommunity": "MongoDBCommunity"}
_KINDS = (*RESOURCES, "helm", "statefulset")
# As kubectl prints and takes them.
_SPELLINGS = {"psmdb": "percona", "perconaservermongodb": "percona", "mdbc": "mongodbcommunity", "sts": "statefulset"}


@dataclass(frozen=True)
class Source:
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


def parse_source(value: Any) -> Source:
    written, _slash, name = values.text(value or "", FROM).strip().partition("/")
    kind = written.lower().partition(".")[0]
    kind = _SPELLINGS.get(kind, kind)
    if kind not in _KINDS or not name:
        forms = "percona/NAME, helm/RELEASE, mongodbcommunity/NAME or statefulset/NAME"
        raise InputError(FROM, f"say what runs the database now, as {forms}.")
    return Source(kind, values.dns_name(name, FROM))


def parse_step(value: Any) -> str:
    return str(values.choice("take", "back", "finish")(value or "take", "mongodb_adopt_step"))
