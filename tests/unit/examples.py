"""Finds the inventories and variables that the documentation and the scenarios show."""

import re
import textwrap
from pathlib import Path

import yaml

from plugins.module_utils._cluster.spec.variables import PREFIX
from plugins.module_utils._features.members.spec.group import group_fields
from plugins.module_utils._model.component import Kind
from plugins.plugin_utils._inventory import plain

ROOT = Path(__file__).parents[2]
PAGES = ("README.md", "docs/**/*.md", "examples/**/*.md", "roles/*/README.md")
FILES = ("examples/**/*.y*ml", "extensions/molecule/**/*.y*ml")


class Loader(yaml.SafeLoader):
    """Reads Ansible's tags as an editor does."""


for tag in ("!unsafe", "!vault"):
    Loader.add_constructor(tag, Loader.construct_scalar)


def found(patterns):
    return [(path.relative_to(ROOT), path.read_text()) for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def documents():
    for name, page in found(PAGES):
        for block in re.finditer(r"^ *```ya?ml\n(.*?)^ *```", page, re.DOTALL | re.MULTILINE):
            for document in yaml.load_all(textwrap.dedent(block[1]), Loader):
                # Some pages show the options of a group by themselves.
                bare = isinstance(document, dict) and next(iter(document), "") in group_fields(Kind.DATA)
                line = page.count("\n", 0, block.start()) + 1
                yield f"{name}:{line}", {"mongodb_replsets": [{"name": "rs0", **document}]} if bare else document
        # A value in capitals or a shell's variable stands for the reader's own.
        for answer in re.finditer(r"-e (mongodb_\w+)=(?![A-Z_]+\b)([\w@:,./+-]+)", page):
            yield f"{name}:{answer[1]}", {answer[1]: answer[2]}
    for name, content in found(FILES):
        yield from ((str(name), document) for document in yaml.load_all(content, Loader))


def is_inventory(document):
    groups = document.items() if isinstance(document, dict) else ()
    return any(
        isinstance(group, dict) and (group.keys() & {"hosts", "children"} or (name == "mongodb" and "vars" in group))
        for name, group in groups
    )


def sets_of_variables(value):
    if isinstance(value, dict) and any(key.startswith(PREFIX) for key in value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from sets_of_variables(item)


def clusters(groups, inherited=None, ours=False):
    """The variables of each host in the group mongodb."""
    shared = (inherited or {}) | (groups.get("all") or {}).get("vars", {})
    for name, group in groups.items():
        group, inside = group or {}, ours or name == "mongodb"
        variables = shared | group.get("vars", {})
        for host, own in (group.get("hosts") or {}).items() if inside else ():
            yield {"inventory_hostname": host, **variables, **(own or {})}
        yield from clusters(group.get("children") or {}, variables, inside)


DOCUMENTS = [(name, plain(document)) for name, document in documents()]
INVENTORIES = [(name, document) for name, document in DOCUMENTS if is_inventory(document)]
FRAGMENTS = [
    (name, variables)
    for name, document in DOCUMENTS
    if not is_inventory(document)
    for variables in sets_of_variables(document)
]
