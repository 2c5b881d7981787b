from __future__ import annotations

from ..modules import cluster_status
from ..plugin_utils._action import ModuleAction


class ActionModule(ModuleAction):
    module = cluster_status
