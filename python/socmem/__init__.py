"""Shared ARM/FPGA memory as numpy arrays, with tuned copies, cache syncs and waits.

with socmem.open("/dev/udmabuf0", mapping="cached") as frames:
    image = frames.array(dtype="uint8", shape=(1080, 1920, 4))
    frames.sync_for_cpu(0, image.nbytes)
"""

from ._buffer import Buffer, open_region
from ._buffer import open_path as _open_path
from ._errors import (
    AlignmentWarning,
    BusyError,
    ClosedError,
    ConfigError,
    Error,
    InvalidArgumentError,
    OutOfRangeError,
    RefusedError,
    UnknownRegionError,
    WaitTimeoutError,
)
from ._library import barrier, version

# Not in __all__, since `from socmem import *` must leave Python's own open alone.
open = _open_path

__all__ = [
    "AlignmentWarning",
    "Buffer",
    "BusyError",
    "ClosedError",
    "ConfigError",
    "Error",
    "InvalidArgumentError",
    "OutOfRangeError",
    "RefusedError",
    "UnknownRegionError",
    "WaitTimeoutError",
    "barrier",
    "open_region",
    "version",
]
