"""Sets a replica set's users and roles aside, in collections that no backup holds, and puts them back."""

from __future__ import annotations

from . import contents
from .server import Server

STEM = "operatorlessKept"


def set_aside(primary: Server, stem: str, source: Server | None = None) -> None:
    """Its own, or those of `source`."""
    for kind in ("users", "roles"):
        contents.drop_collection(primary, "admin", f"{stem}.{kind}", 60)
        contents.insert(primary, "admin", f"{stem}.{kind}", (source or primary).find("admin", f"system.{kind}"))


def put_back(primary: Server, stem: str) -> None:
    """As mongorestore does. Those that were not set aside go."""
    copies = {"tempUsersCollection": f"admin.{stem}.users", "tempRolesCollection": f"admin.{stem}.roles"}
    command = {"_mergeAuthzCollections": 1, **copies, "drop": True, "db": "", "writeConcern": {"w": "majority"}}
    primary.run(command, seconds=300)


def copy_accounts(source: Server, target: Server) -> None:
    """With their passwords, in place of the target's."""
    set_aside(target, STEM, source)
    put_back(target, STEM)
    for name in copies(target):
        contents.drop_collection(target, "admin", name, 60)


def copies(primary: Server) -> list[str]:
    return [name for name in contents.names(primary, "admin") if name.startswith(STEM)]
