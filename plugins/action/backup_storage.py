from __future__ import annotations

from ..modules import backup_storage
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = backup_storage
