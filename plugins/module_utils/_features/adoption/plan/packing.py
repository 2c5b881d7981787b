"""JSON, gzipped and in base64, as Helm stores a release. A Secret holds only a megabyte."""

from __future__ import annotations

import base64
import gzip
import json

from ...._base.data import Json


def packed(document: Json) -> str:
    return base64.b64encode(gzip.compress(json.dumps(document).encode(), mtime=0)).decode()


def unpacked(text: str) -> Json:
    document: Json = json.loads(gzip.decompress(base64.b64decode(text)))
    return document
