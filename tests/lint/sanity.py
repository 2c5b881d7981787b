"""Runs `ansible-test sanity`, with any arguments given, on a copy of the files that the collection ships."""

from __future__ import annotations

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from fnmatch import fnmatch
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from ansible_test._internal.host_configs import NativePythonConfig
from ansible_test._internal.python_requirements import get_venv_packages

ROOT = Path(__file__).parents[2]
# Where ansible-test keeps its venvs. Not the user's home, where other projects would meet GET_PIP.
HOME = ROOT / ".venv/sanity"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

LIBRARIES = {"bson", "cryptography", "kubernetes", "pymongo", "requests", "socks", "urllib3", "websocket", "yaml"}
# For each file of module_utils that needs one of them, and no other. Those are too many to list by hand.
NEEDS_LIBRARY = "Modules import it only inside attempt(), which turns a missing library into advice."
# Below plugins/. ansible-test fails on an entry that is no longer needed.
IGNORED = [
    ("module_utils/_features/sharding/plan.py", "pylint:redundant-keyword-arg", "pylint misses inherited kw_only."),
    ("module_utils/_kubernetes/login.py", "pylint:unsupported-binary-operation", "pylint assumes Python 3.8."),
    ("module_utils/_kubernetes/tunnel.py", "pylint:using-constant-test", "MemoryBIO.pending is no method."),
]

# Stands in for the get-pip.py that ansible-test would download, which no package index has.
# A link to our own pip is also much faster than an install in each of ten venvs.
GET_PIP = f"""\
import os, sysconfig
os.symlink({sysconfig.get_path("purelib") + "/pip"!r}, sysconfig.get_path("purelib") + "/pip")
"""


def prepare_home() -> None:
    pip = get_venv_packages(NativePythonConfig(version=PYTHON))["pip"]
    cache = HOME / ".ansible/test/cache"
    cache.mkdir(parents=True, exist_ok=True)
    (cache / f"get_pip_{pip.replace('.', '_')}.py").write_text(GET_PIP)
    # ansible-test hides the environment from pip, which must still find the user's index.
    listed = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    found = re.findall(r"^(:env:|global|install)\.([\w-]+)=(.*)", listed, re.MULTILINE)
    settings = {key: ast.literal_eval(value) for _, key, value in sorted(found, key=lambda item: item[0] == ":env:")}
    settings |= {"quiet": "2", "compile": "no"}
    config = HOME / ".pip/pip.conf"
    config.parent.mkdir(mode=0o700, exist_ok=True)  # An index's address may hold a password.
    config.write_text("[global]\n" + "".join(f"{key} = {' '.join(value.split())}\n" for key, value in settings.items()))


def copy_collection(folder: Path) -> Path:
    galaxy = yaml.safe_load((ROOT / "galaxy.yml").read_text())

    def left_out(parent: str, names: list[str]) -> list[str]:
        patterns, here = [*galaxy["build_ignore"], "*__pycache__"], Path(parent).relative_to(ROOT)
        return [name for name in names if any(fnmatch(str(here / name), pattern) for pattern in patterns)]

    copy = folder / f"ansible_collections/{galaxy['namespace']}/{galaxy['name']}"
    shutil.copytree(ROOT, copy, ignore=left_out)
    (copy / "tests/sanity").mkdir(parents=True)
    shutil.copy(ROOT / "tests/config.yml", copy / "tests")
    return copy


@cache
def needs_library(path: Path) -> bool:
    """Whether importing it imports one, by itself or through our other files."""
    for node in ast.parse(path.read_text()).body if path.is_file() else ():
        if isinstance(node, ast.Import):
            found = any(alias.name.partition(".")[0] in LIBRARIES for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            files = [source, *(source / alias.name for alias in node.names)]
            found = any(needs_library(file.with_suffix(".py")) for file in files)
        else:
            found = isinstance(node, ast.ImportFrom) and str(node.module).partition(".")[0] in LIBRARIES
        if found:
            return True
    return False


def write_ignores(copy: Path) -> None:
    needy = filter(needs_library, sorted(copy.glob("plugins/module_utils/**/*.py")))
    lines = [f"{path.relative_to(copy)} import-{PYTHON} # {NEEDS_LIBRARY}\n" for path in needy]
    lines += [f"plugins/{path} {test} # {reason}\n" for path, test, reason in IGNORED]
    core = ".".join(version("ansible-core").split(".")[:2])
    (copy / f"tests/sanity/ignore-{core}.txt").write_text("".join(lines))


def main() -> int:
    prepare_home()
    with TemporaryDirectory() as folder:
        copy = copy_collection(Path(folder))
        write_ignores(copy)
        # Side by side, since pylint takes as long as all the others.
        parts = [sys.argv[1:]] if sys.argv[1:] else [["--test", "pylint"], ["--skip-test", "pylint"]]
        command, env = ["ansible-test", "sanity", "--python", PYTHON], os.environ | {"HOME": str(HOME)}
        runs = [subprocess.Popen([*command, *part], cwd=copy, env=env) for part in parts]
        return max(abs(run.wait()) for run in runs)


if __name__ == "__main__":
    sys.exit(main())
