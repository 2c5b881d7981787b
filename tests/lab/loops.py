"""Loop devices that the kernel detaches by itself once the lab lets go of them."""

import contextlib
import errno
import fcntl
import os
import struct
import threading
from pathlib import Path

from lab import paths

CONTROL = Path("/dev/loop-control")
ADDED_RECORD = paths.STATE / "added-loop-devices"

# From <linux/loop.h>.
SET_CAPACITY = 0x4C07
CONFIGURE = 0x4C0A
REMOVE = 0x4C81
GET_FREE = 0x4C82
AUTOCLEAR = 4
CONFIG = struct.Struct("=I56xI240x")  # struct loop_config: only its fd and info.lo_flags.

_attaching = threading.Lock()


class LoopDevice:
    def __init__(self, backing: Path) -> None:
        self.backing = backing
        with _attaching, backing.open("r+b") as file:
            while True:
                self.path = _free_device()
                self._handle = os.open(self.path, os.O_RDWR)
                try:
                    fcntl.ioctl(self._handle, CONFIGURE, CONFIG.pack(file.fileno(), AUTOCLEAR))
                    return
                except OSError as error:
                    os.close(self._handle)
                    if error.errno != errno.EBUSY:  # Busy: another program took it first.
                        raise

    def grow(self, size: int) -> None:
        if size > self.backing.stat().st_size:
            os.truncate(self.backing, size)
        fcntl.ioctl(self._handle, SET_CAPACITY)

    def discard(self) -> None:
        os.close(self._handle)
        self.backing.unlink()


def any_attached() -> bool:
    """Whether a loop device is still backed by one of this lab's volumes."""
    ours = {volume.name for volume in paths.VOLUMES.glob("*")}
    for backing in Path("/sys/block").glob("loop*/loop/backing_file"):
        with contextlib.suppress(OSError):
            if Path(backing.read_text().strip()).name in ours:
                return True
    return False


def remove_added() -> None:
    """Remove the devices that the kernel added for the lab. It refuses for any that is in use."""
    if ADDED_RECORD.exists():
        with CONTROL.open("rb") as control:
            for number in ADDED_RECORD.read_text().split():
                with contextlib.suppress(OSError):
                    fcntl.ioctl(control, REMOVE, int(number))


def _free_device() -> Path:
    existing = {device.name for device in Path("/sys/block").iterdir()}
    with CONTROL.open("rb") as control:
        number = fcntl.ioctl(control, GET_FREE)
    if f"loop{number}" not in existing:
        with ADDED_RECORD.open("a") as record:
            record.write(f"{number}\n")
    return Path(f"/dev/loop{number}")
