"""`mongodb_balancer`."""

from __future__ import annotations

import re
from typing import Any

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._model.cluster import Cluster
from ..._model.spec import Balancer

_PATH = "mongodb_balancer"
_TIME = "([01]?[0-9]|2[0-3]):[0-5][0-9]"


@values.accepts(types=["string", "integer"])
def _time(value: Any, path: str) -> str:
    # YAML reads an unquoted 23:00 as a number of minutes, which a bare 600 cannot be told from.
    if not (isinstance(value, str) and re.fullmatch(_TIME, value.strip())):
        raise InputError(path, 'expected a time of day in quotes, from "00:00" to "23:59".')
    return value.strip().zfill(5)


_hours = values.options({"start": _time, "stop": _time}, ["start", "stop"])


@values.accepts(either=(_hours, values.boolean))
def _window(value: Any, path: str) -> Json:
    window: Json = _hours(value, path) if values.is_on(value) else {}
    if window and window["start"] == window["stop"]:
        raise InputError(path, "it starts when it stops. To let the balancer work at any time, set it to false.")
    return window


balancer_options = values.options({"enabled": values.boolean, "window": _window})


def build_balancer(cluster: Cluster, options: Json) -> Balancer:
    if options and not cluster.sharded:
        raise InputError(_PATH, f"{cluster.name} is not sharded, and so has no balancer.")
    if options and cluster.join:
        raise InputError(_PATH, "while mongodb_join is set, the balancer is left to the cluster's owner.")
    return Balancer(**options)
