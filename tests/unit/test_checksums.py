"""The checksums of a backup, by the Jobs' own bash functions, in images with openssl and without."""

import os
import random
import shutil
import subprocess
from itertools import product

import pytest

from plugins.module_utils._features.backups.manifests.scripts import JOB

PLAIN = ["rs0/shop.orders.s2", "rs0/oplog/1-2.s2", "-n", ".hidden", "rs0/odd.a b *.s2", "rs0/Ünï.ç/d.s2"]
ESCAPED = ["rs0/odd.back\\slash.s2", "rs0/odd.two\nlines\\n.s2"]
MANY = [f"rs0/many.{number}.s2" for number in range(1001)]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    without = tmp_path_factory.mktemp("bin")
    for program in ("bash", "sha256sum", "sync", "mv"):
        (without / program).symlink_to(shutil.which(program))
    return {"mongo": os.environ["PATH"], "pbm": str(without)}


def call(path, *command):
    script = JOB + 'describe() { echo "{}" >contents.jsonl; }\n"$@"'
    return subprocess.run(["bash", "-c", script, "-", *command], env={"PATH": path}, capture_output=True, text=True)


def backup(folder, names, path):
    chance = random.Random(len(names))
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(chance.randbytes(chance.randrange(1, 200)))
    assert call(path, "seal", folder, "describe").returncode == 0
    return folder


@pytest.mark.parametrize("names", [PLAIN, PLAIN + ESCAPED, MANY], ids=["plain", "escaped", "many"])
@pytest.mark.parametrize(("writer", "reader"), list(product(["mongo", "pbm"], repeat=2)))
def test_each_image_checks_what_the_other_sealed(tmp_path, images, names, writer, reader):
    backup(tmp_path, names, images[writer])
    assert (tmp_path / "SHA256SUMS").read_text().count("\n") == len(names) + 1
    assert call(images[reader], "check_seal", tmp_path).returncode == 0
    for name in (names[0], names[-1], "contents.jsonl"):
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[:-1])
        assert "is damaged" in call(images[reader], "check_seal", tmp_path).stdout
        (tmp_path / name).unlink()
        assert "is damaged" in call(images[reader], "check_seal", tmp_path).stdout
        (tmp_path / name).write_bytes(whole)


def test_a_stray_file_is_no_damage(tmp_path, images):
    (backup(tmp_path, PLAIN, images["mongo"]) / ".DS_Store").touch()
    assert call(images["mongo"], "check_seal", tmp_path).returncode == 0


def test_an_emptied_backup_is_damaged(tmp_path, images):
    (tmp_path / "SHA256SUMS").touch()
    assert "is damaged" in call(images["mongo"], "check_seal", tmp_path).stdout


def test_checksums_that_could_not_be_written_are_no_seal(tmp_path, images):
    (tmp_path / "dump.archive.gz").write_text("data")
    (tmp_path / "SHA256SUMS.new").symlink_to("/dev/full")
    assert "could not be written" in call(images["mongo"], "seal", tmp_path, "true").stdout
    assert not (tmp_path / "SHA256SUMS").exists()
