from __future__ import annotations

from ..modules import expose
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = expose
