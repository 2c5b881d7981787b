"""Where the rest of a cluster is: a replica set that it joins, or its other sites."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._base.data import Json


@dataclass(frozen=True)
class Join:
    """A replica set or a sharded cluster that exists, and is not ours to initiate."""

    seeds: tuple[str, ...]
    keyfile_secret: str
    keyfile_key: str


@dataclass(frozen=True)
class Site:
    """A host of the inventory, with its share of every replica set."""

    host: str
    name: str
    namespace: str
    is_ours: bool
    absent: bool
    paused: bool
    connection: Json = field(repr=False)


@dataclass(frozen=True, repr=False)
class Holdings:
    """What another site has, and this one needs too."""

    site: str
    problem: str = ""  # Why it could not be read.
    set_ids: dict[str, str] = field(default_factory=dict)
    follows: bool = False
    term: int = 0
    user_prefix: str = ""
    keyfile: str = ""
    ca: dict[str, str] = field(default_factory=dict)
    logins: dict[str, tuple[str, str]] = field(default_factory=dict)  # Name and password, by our Secret's name.
    roles: frozenset[str] = frozenset()  # Those that the collection made.
    locked: str = ""  # Changes for as long as a run is at work there.
