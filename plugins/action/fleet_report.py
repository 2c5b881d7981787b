from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils._base.data import Json
from ..module_utils._base.errors import Failure
from ..modules import fleet_report
from ..plugin_utils._action import ModuleAction
from ..plugin_utils._extra_vars import reject_cut_values
from ..plugin_utils._inventory import plain


class ActionModule(ModuleAction):
    module = fleet_report
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        try:
            reject_cut_values(task_vars or {})
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}
        return self._run_here(plain(self._task.args), "")

    def _say(self, host: str, line: str) -> None:
        Display().display(line)
