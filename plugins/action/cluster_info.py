from __future__ import annotations

from ..module_utils._base.data import Json
from ..modules import cluster_info
from ..plugin_utils._action import ModuleAction
from ..plugin_utils._inventory import Inventory


class ActionModule(ModuleAction):
    module = cluster_info

    def inventory_defaults(self, inventory: Inventory) -> Json:
        return inventory.identity()
