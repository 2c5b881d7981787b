from __future__ import annotations

from ..modules import pvc_expansion
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = pvc_expansion
