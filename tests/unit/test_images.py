"""What real images need: a registry in their name, and an allocator that suits the kernel."""

import subprocess

import pytest

from plugins.module_utils._features.members.manifests.scripts import FIT_ALLOCATOR
from plugins.module_utils._model.images import DEFAULT_IMAGES
from plugins.module_utils._model.kubernetes.pods import is_failing, situation

OFF, ON = "glibc.pthread.rseq=0", "glibc.pthread.rseq=1"
ACCEPTS, REFUSES = "true", "false"  # Servers, by how `--version` ends.


@pytest.mark.parametrize(
    ("kernel", "server", "before", "after"),
    [
        ("5.15.0-105-generic", REFUSES, OFF, OFF),
        ("6.18.44", ACCEPTS, OFF, OFF),
        ("6.19", ACCEPTS, OFF, ON),
        ("6.19.08-arch1", ACCEPTS, f"a=1:{OFF}:b=2", f"a=1:{ON}:b=2"),
        ("7.0.13", ACCEPTS, OFF, ON),
        ("7.0.14", ACCEPTS, OFF, OFF),
        ("7.3.0", REFUSES, OFF, ON),
        ("7.3.0", REFUSES, "a=1", "a=1"),
        ("7.3.0", REFUSES, None, "unset"),
        ("unknown", REFUSES, OFF, OFF),
    ],
)
def test_rseq_is_turned_on_only_where_the_server_needs_it_and_other_tunables_stay(kernel, server, before, after):
    setting = f"GLIBC_TUNABLES={before}" if before else "unset GLIBC_TUNABLES"
    script = f'set -eu\n{FIT_ALLOCATOR}\n{setting}\nfit_allocator "$@"\necho "${{GLIBC_TUNABLES-unset}}"'
    assert subprocess.check_output(["bash", "-c", script, "-", kernel, server], text=True) == f"{after}\n"


@pytest.mark.parametrize("image", DEFAULT_IMAGES.values())
def test_a_default_image_names_its_registry(image):
    registry, _namespace, _name = image.split("/")
    assert "." in registry


def test_an_ambiguous_short_name_is_not_waited_out():
    waiting = {"reason": "ImageInspectError", "message": "short name mode is enforcing"}
    server = {"name": "mongod", "restartCount": 0, "state": {"waiting": waiting}}
    pod = {"metadata": {}, "spec": {"nodeName": "a"}, "status": {"containerStatuses": [server]}}
    assert is_failing(pod) and "short name mode is enforcing" in situation(pod)
