"""Kubernetes quantities. The client library can parse them too, but pure code may not import it."""

from __future__ import annotations

import math
import re
from fractions import Fraction

_BINARY = {f"{prefix}i": 1024 ** (power + 1) for power, prefix in enumerate("KMGTPE")}
_DECIMAL = {prefix: Fraction(1000) ** (power - 3) for power, prefix in enumerate([*"num", "", *"kMGTPE"])}
_QUANTITY = re.compile(
    r"\+?([0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE]([+-]?[0-9]{1,2})|([KMGTPE]i|[numkMGTPE]?))"
)


def parse_quantity(quantity: object) -> Fraction | None:
    """Rounded up to a thousandth, as the API server stores a resource."""
    match = _QUANTITY.fullmatch(str(quantity))
    if match is None:
        return None
    number, exponent, suffix = match.groups()
    scale = Fraction(10) ** int(exponent) if exponent else _BINARY.get(suffix) or _DECIMAL[suffix]
    return Fraction(math.ceil(Fraction(number) * scale * 1000), 1000)


def to_bytes(quantity: object) -> int:
    """For values that were already validated. An absent one is no bytes."""
    return math.ceil(parse_quantity(quantity) or 0)


def from_bytes(size: int) -> str:
    units = sorted({**_BINARY, **_DECIMAL}.items(), key=lambda unit: -unit[1])
    return next(f"{size // scale}{suffix}" for suffix, scale in units if size % scale == 0) if size else "0"


def rounded(size: float) -> str:
    """For people to read."""
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{size:.0f} B"


def duration(seconds: float) -> str:
    """For people to read."""
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"
