"""The direction of imports, which code is pure, and who may write."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = sorted((ROOT / "plugins").rglob("*.py"))
# Each may import those before it.
ORDER = [
    *("_base", "_model", "_kubernetes", "_mongodb", "_engine"),
    *("hooks", "volumes", "statefulsets", "revisions"),
    *("tls", "exposure", "encryption", "versions", "windows", "storage", "members", "settings"),
    *("sharding", "monitoring", "network_policy"),
    *("accounts", "conversion", "sites", "backups", "recovery", "adoption", "commands", "status", "diagnosis"),
    *("_cluster", "_percona", "_atlas", "doc_fragments", "modules", "plugin_utils", "action", "filter", "lookup"),
]
PURE_LIBRARIES = ("yaml", "cryptography", "bson")
CLIENTS = {"urllib3", "websocket", "pymongo", "requests", "kubernetes", "socks", "http.client", "socket", "subprocess"}


def imports(path):
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def parts(dotted):
    return [part for part in dotted.split(".") if part not in ("plugins", "module_utils", "_features")]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def is_pure(dotted):
    folder, *rest = parts(dotted)
    if folder in ("_base", "_atlas"):
        return rest[0] not in ("task", "threads", "clock", "client", "project", "engine")
    return folder in ("_model", *ORDER[ORDER.index("hooks") : ORDER.index("_atlas")]) and "run" not in rest


def test_imports_run_one_way():
    wrong = [
        f"{name_of(path)} imports {name}"
        for path in SOURCES
        for name in imports(path)
        if name.startswith("plugins.") and ORDER.index(parts(name)[0]) > ORDER.index(parts(name_of(path))[0])
    ]
    assert wrong == []


def test_pure_code_imports_only_pure_code():
    def is_allowed(name):
        if name.startswith("plugins."):
            return is_pure(name)
        return name.partition(".")[0] in {*sys.stdlib_module_names, *PURE_LIBRARIES} - CLIENTS - {"time", "os"}

    pure = [path for path in SOURCES if is_pure(name_of(path))]
    assert len(pure) > len(SOURCES) / 3
    assert [f"{name_of(path)} imports {name}" for path in pure for name in imports(path) if not is_allowed(name)] == []


def test_the_general_features_know_nothing_of_mongodb():
    general = [path for path in SOURCES if parts(name_of(path))[0] in ("hooks", "volumes", "statefulsets", "revisions")]
    used = {part for path in general for name in imports(path) for part in parts(name)}
    assert used & {"_mongodb", "Cluster", "ClusterRun", "Component", "reports", "record"} == set()


def test_only_the_clients_can_reach_a_server():
    """test_gate.py shows that these ask the gate before each write."""
    reaching = {
        ".".join(parts(name_of(path))[: 1 if "_kubernetes" in path.parts else 2])
        for path in SOURCES
        if any(name in CLIENTS or name.partition(".")[0] in CLIENTS for name in imports(path))
    }
    assert reaching == {"_kubernetes", "_mongodb.server", "_atlas.client"}


def test_only_the_executor_and_the_lock_open_the_gate():
    def opens(node):
        return any(getattr(node, field, None) in ("opened", "_check") for field in ("attr", "name"))

    gated = [path for path in SOURCES if any("gate" in parts(name) for name in imports(path))]
    openers = {path.stem for path in gated if any(map(opens, ast.walk(ast.parse(path.read_text()))))}
    assert openers == {"executor", "lock"}
