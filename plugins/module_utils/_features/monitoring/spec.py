"""`mongodb_monitoring`."""

from __future__ import annotations

from ..._base import values
from ..._base.pod_options import CONTAINER_OPTIONS

monitoring_options = values.switch(
    {
        "image": values.image,
        "command": values.list_of(values.scalar_text),
        "extra_args": values.list_of(values.scalar_text),
        "labels": values.user_labels,
        "interval": values.integer(1, 3600),
        "lag_seconds": values.integer(1, 86400),
        "oplog_hours": values.integer(1, 24 * 30),
        "drill_days": values.integer(1, 3660),
        "disk_percent": values.integer(1, 99),
        **CONTAINER_OPTIONS,
    }
)
