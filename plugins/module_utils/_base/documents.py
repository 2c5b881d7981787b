"""From the bytes of a Kubernetes YAML file to its documents."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import yaml

from .bounds import DEEPEST
from .errors import InputError
from .values import yaml_problem

# libyaml is ten times as fast, and every task of a run reads the file.
if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:
    from yaml import CSafeLoader as SafeLoader

MOST_BYTES = 4 * 1024**2
_MOST_NODES = 100_000


class _Loader(SafeLoader):
    pass


# To Kubernetes, a date is text, and so is a lone "=".
for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _loader, node: node.value)


def documents(content: bytes, path: str) -> list[Any]:
    if len(content) > MOST_BYTES:
        raise InputError(path, f"it is larger than {MOST_BYTES // 1024**2} MiB, which is the most.")
    try:
        _check_limits(content, path)
        for node in yaml.compose_all(content, _Loader):
            _check_keys(node, path)
        found: list[Any] = json.loads(json.dumps(list(yaml.load_all(content, _Loader))))
    except yaml.constructor.ConstructorError as error:  # It quotes the tag, which may be a password with a "!".
        problem = "has a tag, a key or a merge that JSON cannot hold. Put text that starts with '!' in quotes."
        raise InputError(path, f"{_line(error.problem_mark)} {problem}") from None
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, which may be a Secret's.
        raise InputError(path, f"this is not YAML at {_line(error.problem_mark)}: {yaml_problem(error)}.") from None
    except yaml.reader.ReaderError as error:
        raise InputError(path, f"byte {error.position} is not text ({error.reason}). Save it as UTF-8.") from None
    except (TypeError, ValueError, KeyError, IndexError):
        raise InputError(path, "a value has a tag, such as !!binary or !!int, that makes it no JSON value.") from None
    return [document for document in found if document is not None]


def _line(mark: Any) -> str:
    return f"line {mark.line + 1}"


def _check_limits(content: bytes, path: str) -> None:
    """Counts as if every alias were written out, before anything is built."""
    events: list[yaml.Event] = []
    opened: list[tuple[str | None, int]] = []
    anchors: dict[str | None, slice] = {}
    depth = values = size = 0
    for written in yaml.parse(content, _Loader):
        start, line, meant = len(events), _line(written.start_mark), [written]
        if isinstance(written, yaml.AliasEvent):
            if written.anchor not in anchors or any(anchor == written.anchor for anchor, _start in opened):
                raise InputError(path, f"the alias at {line} has no complete anchor before it.")
            meant = events[anchors[written.anchor]]
        elif isinstance(written, yaml.ScalarEvent):
            anchors[written.anchor] = slice(start, start + 1)
        elif isinstance(written, yaml.CollectionStartEvent):
            opened.append((written.anchor, start))
        elif isinstance(written, yaml.CollectionEndEvent):
            anchor, first = opened.pop()
            anchors[anchor] = slice(first, start + 1)
        events += meant
        for event in meant:
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            values += isinstance(event, yaml.NodeEvent)
            size += len(getattr(event, "value", ""))
            if depth > DEEPEST:
                raise InputError(path, f"{line} is nested more than {DEEPEST} levels deep, which is the most.")
        if values > _MOST_NODES or size > MOST_BYTES:
            most = f"{_MOST_NODES} keys and values" if values > _MOST_NODES else f"{MOST_BYTES // 1024**2} MiB"
            raise InputError(path, f"by {line} it has more than {most}, with its aliases written out.")


def _check_keys(node: yaml.Node, path: str) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item, path)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, item in node.value:
            if str(key.value) in seen:
                raise InputError(path, f"{_line(key.start_mark)} repeats the key '{key.value}'. Keep one.")
            seen.add(str(key.value))
            _check_keys(item, path)
