from __future__ import annotations

from ..modules import network_policy
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = network_policy
