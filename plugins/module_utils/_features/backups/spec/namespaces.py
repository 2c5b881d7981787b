"""The part of a backup that a restore brings back."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ...._base import values
from ...._base.errors import InputError

_NAMESPACES, _AS = "mongodb_restore_namespaces", "mongodb_restore_as"
_LONGEST_DATABASE, _LONGEST_NAMESPACE = 63, 235  # In bytes. The second is that of a sharded collection.


@dataclass(frozen=True)
class Namespace:
    db: str
    collection: str = ""  # Empty for the whole database.

    def __str__(self) -> str:
        return f"{self.db}.{self.collection}" if self.collection else self.db

    @property
    def title(self) -> str:
        return f"{'collection' if self.collection else 'database'} {self}"

    @property
    def patterns(self) -> list[str]:
        """As mongorestore reads them. It knows a time series by two names."""
        names = [str(self), f"{self.db}.system.buckets.{self.collection}"] if self.collection else [self.db]
        return [re.sub(r"([\\*])", r"\\\1", name) + ("" if self.collection else ".*") for name in names]

    def holds(self, db: str, collection: str) -> bool:
        return db == self.db and self.collection in ("", collection)


@dataclass(frozen=True)
class Move:
    """A namespace of the backup, and where it goes."""

    origin: Namespace
    target: Namespace

    @property
    def options(self) -> list[str]:
        """For mongorestore. Beside the live one it may drop nothing, whatever it makes of the names."""
        pairs = zip(self.origin.patterns, self.target.patterns, strict=True)
        renaming = [option for old, new in pairs for option in (f"--nsFrom={old}", f"--nsTo={new}")]
        return ["--drop"] if self.origin == self.target else renaming

    def placed(self, collection: str) -> str:
        return f"{self.target.db}.{self.target.collection or collection}"


def parse_moves(namespaces: Any, new_name: Any) -> tuple[Move, ...]:
    """None stands for the whole backup."""
    # A collection's name may hold a space, so only commas and new lines part them.
    entries = re.split(r"\s*[,\n]\s*", namespaces.strip()) if isinstance(namespaces, str) else namespaces
    written = values.list_of(values.scalar_text)([] if entries is None else entries, _NAMESPACES)
    if namespaces is not None and str(namespaces).strip() and not any(written):
        raise InputError(_NAMESPACES, "it names nothing. To restore everything, leave it out.")
    named = list(dict.fromkeys(_namespace(entry, _NAMESPACES) for entry in written if entry))
    origins = [one for one in named if not (one.collection and Namespace(one.db) in named)]
    if not (name := "" if new_name is None else values.scalar_text(new_name, _AS).strip()):
        return tuple(Move(origin, origin) for origin in origins)
    if len(named) != 1:
        raise InputError(_AS, f"it is the new name of one database or collection, and {_NAMESPACES} has {len(named)}.")
    (origin,) = named
    target = _namespace(f"{origin.db}.{name}" if origin.collection and "." not in name else name, _AS)
    if bool(target.collection) != bool(origin.collection):
        raise InputError(_AS, f"'{name}' names a {target.title.split()[0]}, and so cannot hold {origin.title}.")
    if target == origin:
        raise InputError(_AS, f"'{name}' is the name that it has. To replace it, leave this out.")
    return (Move(origin, target),)


def _namespace(text: str, path: str) -> Namespace:
    db, dot, collection = text.partition(".")
    if db.lower() in ("admin", "config", "local") or collection.startswith("system."):
        raise InputError(path, f"'{text}' is MongoDB's own, and comes back only with the whole backup.")
    if not db or db == "*" or re.search(r'[/\\ "$\0]', db) or len(db.encode()) > _LONGEST_DATABASE:
        raise InputError(path, f"'{text}' does not begin with a database's name. Give DB or DB.COLLECTION.")
    if len(text.encode()) > _LONGEST_NAMESPACE:
        raise InputError(path, f"'{text}' is too long. DB.COLLECTION has at most {_LONGEST_NAMESPACE} bytes.")
    if (dot and not collection) or re.search(r"[$\0]", collection):
        raise InputError(path, f"'{text}' does not end with a collection's name. Give DB or DB.COLLECTION.")
    return Namespace(db, "" if collection == "*" else collection)
