from __future__ import annotations

import re
from datetime import UTC, datetime
from pathlib import Path

from ..module_utils._base.data import Json, counted
from ..module_utils._base.errors import Failure
from ..modules import diagnose
from ..plugin_utils._action import ModuleAction
from ..plugin_utils._inventory import Inventory


class ActionModule(ModuleAction):
    module = diagnose
    _supports_async = False

    def inventory_defaults(self, inventory: Inventory) -> Json:
        given = self._task.args
        if given.get("spec") or given.get("name") or given.get("namespace"):
            spec = given.get("spec") or inventory.identity()
            return {key: spec.get(key) for key in ("name", "namespace")}
        try:
            return inventory.identity() | super().inventory_defaults(inventory)
        except Failure:  # An error in the inventory is no reason to go without a bundle.
            return inventory.identity()

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        """Here and not in the module, which may run on a bastion."""
        result, host = super().run(tmp, task_vars), (task_vars or {})["inventory_hostname"]
        if (contents := result.pop("contents", None)) is None:
            return result
        parent = Path(str(self._task.args.get("path") or "").strip()).expanduser().absolute()
        folder = parent / (re.sub(r"[^\w.-]", "_", host) + f"-{datetime.now(UTC):%Y%m%dT%H%M%SZ}")
        try:
            if not self._task.check_mode:
                _write(folder, contents)
        except OSError as error:
            return {"failed": True, "msg": f"mongodb_diagnose_to: cannot write {folder}: {error.strerror}."}
        text = f"write {counted(len(contents), 'file')} to {folder}"
        self._say(host, f"would {text}" if self._task.check_mode else text)
        if result["missing"]:
            self._say(
                host, f"{counted(len(result['missing']), 'item')} could not be gathered, and missing.txt says why"
            )
        return result | {"changed": True, "path": str(folder), "files": sorted(contents)}


def _write(folder: Path, contents: Json) -> None:
    folder.mkdir(mode=0o700, parents=True)
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
