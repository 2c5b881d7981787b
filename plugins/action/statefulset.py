from __future__ import annotations

from ..modules import statefulset
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = statefulset
