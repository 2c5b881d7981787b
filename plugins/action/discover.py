from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path

from ..module_utils._base.data import Json
from ..modules import discover
from ..plugin_utils._action import ModuleAction
from ..plugin_utils._inventory import Inventory


class ActionModule(ModuleAction):
    module = discover

    def inventory_defaults(self, inventory: Inventory) -> Json:
        return inventory.identity()

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        """Here and not in the module, which may run on a bastion."""
        result, written = super().run(tmp, task_vars), str(self._task.args.get("path") or "").strip()
        if not (written and "host_vars" in result):
            return result
        path, host = Path(written).expanduser(), (task_vars or {})["inventory_hostname"]
        try:
            return result | {"changed": self._write(path, str(result["host_vars"]).encode(), host)}
        except OSError as error:
            return result | {"failed": True, "msg": f"mongodb_discover_to: cannot write {path}: {error.strerror}."}

    def _write(self, path: Path, content: bytes, host: str) -> bool:
        earlier = path.read_bytes() if path.exists() else None
        if earlier == content:
            return False
        # Ansible reads no file whose name ends so.
        copy = path.with_name(f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S}~")
        text = f"write {path}" + (f", keeping what it had as {copy.name}" if earlier else "")
        self._say(host, f"would {text}" if self._task.check_mode else text)
        if not self._task.check_mode:
            path.parent.mkdir(parents=True, exist_ok=True)
            if earlier:
                path.rename(copy)
            path.write_bytes(content)
        return True
