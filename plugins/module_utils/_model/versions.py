"""Which MongoDB release can open which data."""

from __future__ import annotations

import re

Series = tuple[int, int]
OLDEST: Series = (7, 0)


def series(version: str) -> Series:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)


def spelt(release: Series) -> str:
    return f"{release[0]}.{release[1]}"


def image_series(image: str) -> Series | None:
    """Only where the tag is sure to be MongoDB's version, and not that of somebody's own build."""
    name, _colon, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    known = ("mongo", "mongodb", "percona-server-mongodb", "mongodb-community-server", "mongodb-enterprise-server")
    match = re.match(r"([4-9]|1[0-9])\.[0-9](?![0-9])", tag)
    return series(match[0]) if match and name in known else None


def can_run(binary: Series, compatibility: Series) -> bool:
    """A release runs its own feature compatibility version, the release before, and the last x.0."""
    if binary[1] == 0:
        return compatibility == binary or compatibility[0] == binary[0] - 1
    return compatibility in (binary, (binary[0], binary[1] - 1), (binary[0], 0))
