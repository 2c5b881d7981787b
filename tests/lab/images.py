"""Builds container images as archives that containerd can import."""

import hashlib
import io
import json
import os
import platform
import re
import tarfile
from collections.abc import Iterable
from pathlib import Path

from lab import paths, tools
from lab.shell import LabError, run

PAUSE = "lab.invalid/pause:1"
MONGODB_PROGRAMS = ("mongod", "mongos", "mongodump", "mongorestore")
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DATA_FOLDERS = ("data/db", "data/configdb")
MONGODB_ID = 999

Settings = dict[str, object]

EXPORTER = "lab.invalid/mongodb_exporter:0"
# What Percona's image declares.
EXPORTER_SETTINGS: Settings = {
    "User": "65535:65535",
    "Entrypoint": ["/mongodb_exporter"],
    "ExposedPorts": {"9216/tcp": {}},
}


class Layer:
    """A file system layer with a merged /usr, like that of the images people run."""

    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive
        self._names = {"."}

    def folder(self, name: str, mode: int = 0o755, owner: int = 0) -> None:
        self._add(name, tarfile.DIRTYPE, mode, owner=owner)

    def link(self, name: str, target: str) -> None:
        self._add(name, tarfile.SYMTYPE, 0o777, target=target)

    def text(self, name: str, content: str, mode: int = 0o644) -> None:
        self._add(name, tarfile.REGTYPE, mode, content.encode())

    def copy(self, name: str, source: Path) -> None:
        self._add(name, tarfile.REGTYPE, 0o755, source.read_bytes())

    def _add(self, name: str, kind: bytes, mode: int, content: bytes = b"", target: str = "", owner: int = 0) -> None:
        if name in self._names:
            return
        self.folder(str(Path(name).parent))
        self._names.add(name)
        entry = tarfile.TarInfo(name)
        entry.type, entry.mode, entry.size, entry.linkname = kind, mode, len(content), target
        entry.uid = entry.gid = owner
        self._archive.addfile(entry, io.BytesIO(content))


def build() -> None:
    recipe = [hashlib.sha256(Path(__file__).read_bytes()).hexdigest()]
    for source in ("userland", "nodejs", "mongosh", *(f"mongodb-{version}" for version in tools.MONGODB_VERSIONS)):
        recipe.append((paths.TOOLS / source / ".recipe").read_text())
    brought = [*tools.pbm_programs(), *tools.exporter_programs()]
    brought += [file for image in tools.brought_images() for file in sorted(image.rglob("*"))]
    recipe += [f"{program} {program.lstat().st_mtime}" for program in brought]
    tools.cached(paths.IMAGES, recipe, _build_all)


def _build_all(folder: Path) -> None:
    base, shell, top = (folder / f"{name}.layer" for name in ("base", "shell", "top"))
    with tarfile.open(base, "w") as archive:
        _add_userland(Layer(archive))
    _write_image(folder / "pause.tar", PAUSE, [base], {"Entrypoint": ["/usr/bin/sleep", "infinity"]})
    with tarfile.open(shell, "w") as archive:
        _add_mongosh(Layer(archive))
    for version in sorted(tools.MONGODB_VERSIONS):
        with tarfile.open(top, "w") as archive:
            _add_mongodb(Layer(archive), paths.TOOLS / f"mongodb-{version}")
        name = f"lab.invalid/mongo:{version}"
        _write_image(folder / f"mongo-{version}.tar", name, [base, shell, top], _official(version))
    for image in tools.brought_images():  # On top of the last MongoDB, which is the newest.
        with tarfile.open(own := folder / "own.layer", "w") as archive:
            archive.add(image / "rootfs", ".")
        settings = json.loads((image / "config.json").read_text())
        _write_image(folder / f"{image.name}.tar", f"lab.invalid/{image.name}:8.0", [base, shell, top, own], settings)
        own.unlink()
    if pbm := tools.pbm_programs():
        for name, tag, programs in (("pbm", 2, pbm), ("minio", 1, [paths.TOOLS / "minio/bin/minio"])):
            with tarfile.open(top, "w") as archive:
                _add_programs(layer := Layer(archive), programs)
                layer.text("usr/bin/.wh.openssl", "")  # A whiteout, because the real images have none.
            _write_image(folder / f"{name}.tar", f"lab.invalid/{name}:{tag}", [base, top], {"User": "1001"})
    for program in tools.exporter_programs():
        with tarfile.open(top, "w") as archive:
            _add_alone(Layer(archive), program)
        _write_image(folder / "exporter.tar", EXPORTER, [top], EXPORTER_SETTINGS)
    for file in (base, shell, top):
        file.unlink()


def _official(version: str) -> Settings:
    """What Docker's official `mongo` image declares. It names no user: its entrypoint would drop root."""
    tunables = [] if version == "7.0" else ["GLIBC_TUNABLES=glibc.pthread.rseq=0"]
    return {
        "Env": [PATH, f"MONGO_MAJOR={version}", "HOME=/data/db", *tunables],
        "Volumes": {f"/{folder}": {} for folder in DATA_FOLDERS},
        "Cmd": ["mongod"],
    }


def _add_userland(layer: Layer) -> None:
    root = paths.TOOLS / "userland"
    for name in ("bin", "lib", "lib64"):
        layer.folder(f"usr/{name}")
        layer.link(name, f"usr/{name}")
    layer.folder("tmp", 0o1777)
    layer.text("etc/passwd", "root:x:0:0:root:/:/bin/bash\n")
    layer.text("etc/group", "root:x:0:\n")
    layer.text("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
    layer.text("usr/lib/ssl/openssl.cnf", (root / "etc/ssl/openssl.cnf").read_text())

    programs = [
        program for folder in ("bin", "usr/bin") for program in sorted((root / folder).glob("*")) if _is_binary(program)
    ]
    for program in programs:
        layer.copy(f"usr/bin/{program.name}", program)
    libraries = _libraries(programs, tools.library_path(root))
    # Before version 2.34, glibc loads its resolvers at run time, where ldd does not see them.
    libc = next(library for library in libraries if library.name == "libc.so.6")
    resolvers = [*libc.parent.glob("libnss_dns.so.2"), *libc.parent.glob("libnss_files.so.2")]
    for library in sorted({*libraries, *resolvers, *_libraries(resolvers)}):
        unpacked = library.is_relative_to(root)
        layer.copy(_under_usr(library.relative_to(root if unpacked else "/")), library)


def _add_mongodb(layer: Layer, prefix: Path) -> None:
    layer.text("etc/passwd", f"root:x:0:0:root:/:/bin/bash\nmongodb:x:{MONGODB_ID}:{MONGODB_ID}::/data/db:/bin/sh\n")
    layer.text("etc/group", f"root:x:0:\nmongodb:x:{MONGODB_ID}:\n")
    for folder in DATA_FOLDERS:
        layer.folder(folder, owner=MONGODB_ID)
    _add_from_conda(layer, prefix, MONGODB_PROGRAMS, "opt/mongodb")
    for name in MONGODB_PROGRAMS:
        layer.link(f"usr/bin/{name}", f"/opt/mongodb/bin/{name}")


def _add_mongosh(layer: Layer) -> None:
    _add_from_conda(layer, paths.TOOLS / "nodejs", ["node"], "opt/mongosh")
    packages = paths.TOOLS / "mongosh"
    for file in sorted(packages.glob("node_modules/**/*")):
        if file.is_file() and file.suffix in (".js", ".cjs", ".mjs", ".json"):
            layer.copy(f"opt/mongosh/{file.relative_to(packages)}", file)
    command = 'exec /opt/mongosh/bin/node /opt/mongosh/node_modules/mongosh/bin/mongosh.js "$@"'
    layer.text("usr/bin/mongosh", f"#!/usr/bin/bash\n{command}\n", 0o755)


def _add_from_conda(layer: Layer, prefix: Path, names: Iterable[str], folder: str) -> None:
    """The programs find conda's libraries in ../lib, apart from Debian's of the same name."""
    programs = [prefix / "bin" / name for name in names]
    for program in programs:
        layer.copy(f"{folder}/bin/{program.name}", program)
    for library in _libraries(programs):
        if library.is_relative_to(prefix):
            layer.copy(f"{folder}/lib/{library.name}", library)
        else:
            layer.copy(_under_usr(library.relative_to("/")), library)


def _add_programs(layer: Layer, programs: list[Path]) -> None:
    for program in programs:
        layer.copy(f"usr/bin/{program.name}", program)
    for library in _libraries(programs):
        layer.copy(_under_usr(library.relative_to("/")), library)


def _add_alone(layer: Layer, program: Path) -> None:
    """As in an image made from `scratch`, with no shell, no users and no /tmp."""
    layer.copy(program.name, program)
    for library in _libraries([program]):
        layer.copy(str(library.relative_to("/")), library)


def _under_usr(path: Path) -> str:
    return str(path if path.parts[0] == "usr" else "usr" / path)


def _is_binary(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _libraries(programs: Iterable[Path], library_path: str = "") -> list[Path]:
    found: set[Path] = set()
    for program in programs:
        try:
            listing = run("ldd", program, env={"PATH": os.defpath, "LD_LIBRARY_PATH": library_path})
        except LabError as error:
            if "not a dynamic executable" in str(error):
                continue
            raise
        if "not found" in listing:
            raise LabError(f"{program} lacks a library:\n{listing}")
        names = re.findall(r"(?:=> |\t)(/.*) \(0x", listing)
        found.update(Path(os.path.normpath(name)) for name in names)
    return sorted(found)


def _write_image(target: Path, name: str, layers: list[Path], settings: Settings) -> None:
    digests = []
    for layer in layers:
        with layer.open("rb") as file:
            digests.append("sha256:" + hashlib.file_digest(file, "sha256").hexdigest())
    config = {
        "os": "linux",
        "architecture": ARCHITECTURES[platform.machine()],
        "config": {"Env": [PATH], **settings},
        "rootfs": {"type": "layers", "diff_ids": digests},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": [layer.name for layer in layers]}]
    with tarfile.open(target, "w") as archive:
        contents = Layer(archive)
        contents.text("config.json", json.dumps(config))
        contents.text("manifest.json", json.dumps(manifest))
        for layer in layers:
            archive.add(layer, layer.name)
