from __future__ import annotations

from ..modules import command
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = command
    discreet = True
