from __future__ import annotations

from ..modules import restore
from ..plugin_utils._action import RestoringAction


class ActionModule(RestoringAction):
    module = restore
