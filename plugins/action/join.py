from __future__ import annotations

from ..modules import join
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = join
