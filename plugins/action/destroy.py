from __future__ import annotations

from ..modules import destroy
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = destroy
