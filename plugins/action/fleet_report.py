from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils._base.data import Json
from ..modules import fleet_report
from ..plugin_utils._action import ModuleAction
from ..plugin_utils._inventory import plain


class ActionModule(ModuleAction):
    module = fleet_report
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        return self._run_here(plain(self._task.args), "")

    def _say(self, host: str, line: str) -> None:
        Display().display(line)
