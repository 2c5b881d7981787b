"""Which releases of PBM the collection can restore with."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...._model.versions import series, spelt

_OLDEST = (2, 14)  # The first whose `restore` takes --yes.
TOO_OLD = (
    f"a restore needs PBM {spelt(_OLDEST)} or newer. Set mongodb_backup.image to such a release, and deploy. "
    "It restores the earlier backups too"
)


def restore_obstacle(versions: Iterable[str]) -> str:
    """Of the versions that agents report. A build that reports none is not held back."""
    known = (match[1] for version in versions if (match := re.match(r"v?([0-9]+\.[0-9]+)", version)))
    oldest = min(map(series, known), default=_OLDEST)
    return f"an agent runs PBM {spelt(oldest)}, but {TOO_OLD}" if oldest < _OLDEST else ""
