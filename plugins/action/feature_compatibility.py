from __future__ import annotations

from ..modules import feature_compatibility
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = feature_compatibility
