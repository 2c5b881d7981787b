from __future__ import annotations

from ..modules import revision
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = revision
