from __future__ import annotations

from pathlib import Path

from ..module_utils._base import values
from ..module_utils._base.data import Json, dig
from ..module_utils._base.errors import InputError
from ..module_utils._cluster.spec import variables
from ..modules import atlas_deployment
from ..plugin_utils._action import ModuleAction
from ..plugin_utils._inventory import Inventory, plain


class ActionModule(ModuleAction):
    module = atlas_deployment

    def inventory_defaults(self, inventory: Inventory) -> Json:
        inventory.check_spelling()
        given = {key: value for key, value in plain(self._task.args).items() if value is not None}
        # Of two ways to say one thing, the task's must not be mixed with the inventory's.
        for alternatives in (
            ("project", "project_id"),
            ("client_id", "client_secret", "public_key", "private_key", "credentials_secret"),
        ):
            given |= dict.fromkeys(set(alternatives) - given.keys()) if given.keys() & alternatives else {}
        if dig(given, "deployment", "name"):
            given.setdefault("name", None)
        options = {key: inventory.read(name) for key, name in variables.ATLAS_VARIABLES.items() if key not in given}
        if "definition" not in given and (file := inventory.read("atlas_file")):
            options["definition"] = _content(values.text(file, "mongodb_atlas_file"))
        known = options | given
        if not known.get("name") and "definition" not in known and not dig(known, "deployment", "name"):
            options["name"] = inventory.identity()["name"]
        return options


def _content(file: str) -> str:
    try:
        return Path(file).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError("mongodb_atlas_file", f"cannot read {file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError("mongodb_atlas_file", f"{file} is not UTF-8 text.") from error
