"""Downloads the lab's programs into the checkout. Nothing is installed on the host."""

import asyncio
import fcntl
import os
import shutil
import sysconfig
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from lab import paths
from lab.shell import LabError, run, say

NODE_FROM_CONDA = (
    "kubernetes-server 1.34.*",
    "kubernetes-client 1.34.*",
    "etcd 3.4.*",
    "coredns",
    "cni-plugins",
    "runc",
)
NODE_FROM_DEBIAN = ("containerd", "iproute2", "nftables", "xfsprogs")
IMAGE_FROM_DEBIAN = ("bash", "coreutils", "grep", "openssl")
MONGODB_VERSIONS = ("8.0", "7.0")
MINIO_FROM_CONDA = ("minio-server",)
NODEJS_FROM_CONDA = ("nodejs 22.*",)
MONGOSH_FROM_NPM = ("mongosh@2.12.0",)

# The host's C library has to match the host's loader, and runc comes from conda-forge.
NEVER_FROM_DEBIAN = {"libc6", "libc-bin", "runc"}
PROGRAM_FOLDERS = ("usr/sbin", "usr/bin", "sbin", "bin")


def install() -> None:
    cached(paths.TOOLS / "nodejs", NODEJS_FROM_CONDA, partial(_from_conda, NODEJS_FROM_CONDA))
    with ThreadPoolExecutor(1) as pool:  # npm spends minutes waiting for its registry.
        shell = pool.submit(cached, paths.TOOLS / "mongosh", MONGOSH_FROM_NPM, partial(_from_npm, MONGOSH_FROM_NPM))
        _install_programs()
        shell.result()


def _install_programs() -> None:
    cached(paths.TOOLS / "node", NODE_FROM_CONDA, partial(_from_conda, NODE_FROM_CONDA))
    for version in MONGODB_VERSIONS:
        specs = (f"mongodb {version}.*", "mongo-tools 100.*")
        cached(paths.TOOLS / f"mongodb-{version}", specs, partial(_from_conda, specs))
    cached(paths.TOOLS / "debian", NODE_FROM_DEBIAN, partial(_from_debian, NODE_FROM_DEBIAN))
    cached(paths.TOOLS / "userland", IMAGE_FROM_DEBIAN, partial(_from_debian, IMAGE_FROM_DEBIAN))
    if pbm_programs():
        cached(paths.TOOLS / "minio", MINIO_FROM_CONDA, partial(_from_conda, MINIO_FROM_CONDA))


def pbm_programs() -> list[Path]:
    return brought("LAB_PBM_DIR", "pbm", "pbm-agent")


def exporter_programs() -> list[Path]:
    return brought("LAB_EXPORTER_DIR", "mongodb_exporter")


def brought_images() -> list[Path]:
    """Folders, each with the `rootfs` and `config.json` of an image."""
    folder = os.environ.get("LAB_IMAGES_DIR")
    names = sorted(root.parent.name for root in Path(folder).glob("*/rootfs")) if folder else []
    return [config.parent for config in brought("LAB_IMAGES_DIR", *(f"{name}/config.json" for name in names))]


def brought(variable: str, *names: str) -> list[Path]:
    """Files that no package offers, in the folder that the variable names. None if it is not set."""
    folder = os.environ.get(variable)
    if not folder:
        return []
    for name in names:
        if not Path(folder, name).is_file():
            raise LabError(f"{variable} is {folder}, which has no {name}.")
    return [Path(folder, name).resolve() for name in names]


def newest_python() -> Path:
    """For the newest ansible-core, which the host's Python may be too old to run."""
    folder, specs = paths.TOOLS / "python", ("python 3.13.*",)
    cached(folder, specs, partial(_from_conda, specs, on_node=False))
    return folder / "bin/python"


def helm() -> Path:
    """For the tests of adoption."""
    folder, specs = paths.TOOLS / "helm", ("kubernetes-helm",)
    cached(folder, specs, partial(_from_conda, specs, on_node=False))
    return folder / "bin/helm"


def promtool() -> Path:
    """For the tests of the alert rules. The lab itself does not need it."""
    folder, packages = paths.TOOLS / "promtool", ("prometheus",)
    cached(folder, packages, partial(_from_debian, packages))
    return folder / "usr/bin/promtool"


def prometheus() -> Path:
    return promtool().with_name("prometheus")


def cached(folder: Path, recipe: Sequence[str], fill: Callable[[Path], None]) -> None:
    """Fill a folder, unless an earlier run finished filling it from the same recipe."""
    stamp, wanted = folder / ".recipe", "\n".join(recipe)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:  # Tests run side by side.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        say(f"preparing {folder.relative_to(paths.CHECKOUT)}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        fill(folder)
        stamp.write_text(wanted)


def library_path(root: Path) -> str:
    """LD_LIBRARY_PATH for the Debian packages unpacked under `root`."""
    triplet = sysconfig.get_config_var("MULTIARCH")
    return os.pathsep.join(str(root / folder / triplet) for folder in ("usr/lib", "lib"))


def node_environment() -> dict[str, str]:
    """The whole environment of the lab's processes: the caller's proxies and settings stay out."""
    debian = paths.NODE_TOOLS / "debian"
    folders = [root / folder for root in (debian, Path("/")) for folder in PROGRAM_FOLDERS]
    return {
        "PATH": os.pathsep.join(map(str, [paths.NODE_TOOLS / "node/bin", *folders])),
        "LD_LIBRARY_PATH": library_path(debian),
        "PYTHONPATH": str(paths.CHECKOUT / "tests"),
        "HOME": str(paths.NODE_RUN),
    }


def _from_conda(specs: Sequence[str], prefix: Path, on_node: bool = True) -> None:
    import rattler  # Slow to load, and only a first run needs it.

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=paths.TOOLS / "conda/index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            prefix,
            cache_dir=paths.TOOLS / "conda/packages",
            # Conda writes the prefix into binaries, where a long path would not fit.
            alternative_target_prefix=paths.NODE_TOOLS / prefix.name if on_node else None,
            execute_link_scripts=False,
            show_progress=False,
        )

    try:
        asyncio.run(asyncio.wait_for(solve_and_install(), timeout=1800))
    except Exception as error:  # rattler's errors share no narrower base class.
        raise LabError(f"cannot install {', '.join(specs)} from conda-forge: {error!r}") from error


def _from_npm(packages: Sequence[str], prefix: Path) -> None:
    """Their install scripts would only build optional native parts."""
    programs = paths.TOOLS / "nodejs/bin"
    options = ("--prefix", prefix, "--ignore-scripts", "--omit=optional", "--no-package-lock")
    run(programs / "node", programs / "npm", "install", *options, *packages, timeout=1800)


def _from_debian(packages: Sequence[str], root: Path) -> None:
    """Unpack the packages, and those of their dependencies that the host lacks."""
    apt = paths.TOOLS / "apt"
    (apt / "lists/partial").mkdir(parents=True, exist_ok=True)
    (apt / "cache/archives/partial").mkdir(parents=True, exist_ok=True)
    # The host's update hooks would refresh its own caches; only a file read last can clear them.
    (apt / "no-hooks.conf").write_text(
        "".join(f"#clear APT::Update::{hook};\n" for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"))
    )
    apt_get = (
        "apt-get",
        f"--config-file={apt / 'no-hooks.conf'}",
        f"--option=Dir::State::Lists={apt / 'lists'}",
        f"--option=Dir::Cache={apt / 'cache'}",
        "--option=APT::Sandbox::User=root",
    )
    run(*apt_get, "update", timeout=600)
    plan = run(*apt_get, "install", "--simulate", "--no-install-recommends", *packages)
    missing = {line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")}
    run(*apt_get, "download", *sorted({*packages, *missing} - NEVER_FROM_DEBIAN), cwd=root, timeout=1800)
    for archive in sorted(root.glob("*.deb")):
        run("dpkg", "-x", archive, root)
        archive.unlink()
