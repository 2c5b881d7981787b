from __future__ import annotations

from ..modules import settings
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = settings
