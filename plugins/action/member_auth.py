from __future__ import annotations

from ..modules import member_auth
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = member_auth
