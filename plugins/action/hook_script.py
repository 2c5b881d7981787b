from __future__ import annotations

from ..modules import hook_script
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = hook_script
