"""A region: its arrays, copies, syncs and waits."""

import functools
import operator
import os
import platform
import time
import warnings
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import PurePath
from typing import Any, Optional, Sequence, Union

from ._errors import (
    AlignmentWarning,
    ClosedError,
    InvalidArgumentError,
    OutOfRangeError,
    RefusedError,
    WaitTimeoutError,
)
from ._library import Handle, address_of, call, count, long_word, size, word

_MAPPING_TYPES = ("cached", "write-combined", "strongly-ordered")
# Python acts on Ctrl-C only between calls, so a wait is made of short ones.
_SLICE_MS = 100


_Path = Union[str, bytes, PurePath]


def _c_string(text: Optional[_Path]) -> Optional[bytes]:
    if text is None:
        return None
    # Before Python 3.6, fsencode takes no PurePath.
    encoded = os.fsencode(str(text) if isinstance(text, PurePath) else text)
    if b"\0" in encoded:
        raise InvalidArgumentError("a name or a path cannot hold a NUL character")
    return encoded


def open_path(path: _Path, mapping: Optional[str] = None) -> "Buffer":
    """Opens a device or a file for reading and writing, with no configuration, and holds its lock.

    `path` is "/dev/udmabuf0", "/dev/uio0", "/dev/uio0:MAP", "uio:NAME", "/dev/mem:ADDRESS+SIZE", a
    file, or "PATH:OFFSET+SIZE". With no `mapping`, a u-dma-buf gets one that is safe for numpy and
    needs no cache sync. "cached" is faster to read, and needs the syncs.
    """
    return Buffer(Handle("open", _c_string(path), _c_string(mapping)), read_only=False)


def open_region(
    name: str,
    config: Optional[_Path] = None,
    mapping: Optional[str] = None,
    read_only: bool = False,
) -> "Buffer":
    """Opens a [[region]] of the configuration, which is /etc/socmem/socmem.toml by default.

    With no `mapping`, it takes the region's first that a device can use. It holds the region's
    lock, unless it is `read_only`: then it opens beside any other user, and cannot be written.
    """
    function = "open_region_read_only" if read_only else "open_region"
    return Buffer(Handle(function, *map(_c_string, (config, name, mapping))), read_only)


class _Bytes:
    """What numpy makes an array from. The array keeps it, and so the mapping, alive."""

    def __init__(self, handle: Handle, address: int, length: int, read_only: bool) -> None:
        self.handle = handle
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (length,),
            "data": (address, read_only),
        }


def _contiguous(data: Any) -> memoryview:
    try:
        view = memoryview(data)
    except (TypeError, ValueError) as cause:
        raise InvalidArgumentError("give an array or bytes: {}".format(cause)) from None
    if not view.c_contiguous:
        raise InvalidArgumentError("the array is not contiguous; see numpy.ascontiguousarray")
    # A structured type's format has its fields' names between colons.
    if "O" in "".join(view.format.split(":")[::2]):
        raise InvalidArgumentError("the array holds Python objects, not numbers")
    return view


class Buffer:
    """Memory that the host shares with a device. Threads may copy, sync and wait on it at once."""

    def __init__(self, handle: Handle, read_only: bool) -> None:
        self._handles = [handle]
        self._read_only = read_only

    @property
    def _handle(self) -> Handle:
        try:
            return self._handles[0]
        except IndexError:
            raise ClosedError("this buffer is closed; open the region again") from None

    def _call(self, function: str, *arguments: Any) -> None:
        handle = self._handle
        try:
            call(function, handle.pointer, *arguments)
        finally:
            del handle

    def _ask(self, function: str, kind: Any, *arguments: Any) -> int:
        answer = kind()
        self._call(function, *(*arguments, byref(answer)))
        return int(answer.value)

    def close(self) -> None:
        """Ends this buffer's use. Its mapping and its lock go when its last array does."""
        self._handles.clear()

    def __enter__(self) -> "Buffer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The size in bytes."""
        return self._ask("len", c_size_t)

    @property
    def physical_address(self) -> Optional[int]:
        """The address that the FPGA reaches it at. A file, or an unknown device, has none."""
        try:
            return self._ask("physical_address", c_uint64)
        except RefusedError:
            return None

    @property
    def mapping_type(self) -> str:
        """Either "cached", "write-combined" or "strongly-ordered": the strictest that it may be."""
        return _MAPPING_TYPES[self._ask("mapping_type", c_int)]

    def array(
        self, dtype: Any = "uint8", shape: Union[int, Sequence[int], None] = None, offset: int = 0
    ) -> Any:
        """A numpy array over the bytes at `offset`: a view, not a copy. By default, all the rest.

        On ARM, strongly ordered memory ends the program at an unaligned access, which numpy's own
        loops can make. There this warns, and `read_into` and `write` are the safe way.
        """
        import numpy

        total, kind = len(self), numpy.dtype(dtype)
        if kind.hasobject or not kind.itemsize:
            raise InvalidArgumentError("an array of {} cannot lie in shared memory".format(kind))
        start = size("the offset", offset).value
        if start % kind.alignment:
            message = "offset {} is not aligned for {}; give a multiple of {}"
            raise InvalidArgumentError(message.format(start, kind, kind.alignment))
        wanted = max(total - start, 0) // kind.itemsize if shape is None else shape
        sides = [size("a side", side).value for side in numpy.array(wanted, object, ndmin=1)]
        length = functools.reduce(operator.mul, sides, kind.itemsize)
        if start + length > total:
            message = "{} bytes at offset {} do not fit a buffer of {} bytes"
            raise OutOfRangeError(message.format(length, start, total))
        is_arm = platform.machine().startswith(("arm", "aarch64"))
        if is_arm and self.mapping_type == "strongly-ordered":
            message = (
                "this mapping may be strongly ordered, where numpy's unaligned accesses end the "
                "program with SIGBUS; copy with read_into and write, or name another mapping"
            )
            warnings.warn(message, AlignmentWarning, stacklevel=2)
        place = self._ask("data", c_void_p) + start, length, self._read_only
        # A type such as "3u1" adds sides of its own.
        sides += kind.shape
        return numpy.asarray(_Bytes(self._handle, *place)).view(kind.base).reshape(sides)

    def read_into(self, target: Any, offset: int = 0) -> None:
        """Fills an array, or any writable buffer, from `offset`, by the tuned copy."""
        view = _contiguous(target)
        if view.readonly:
            raise InvalidArgumentError("the target cannot be written; give a bytearray or an array")
        self._copy("read", view, offset)

    def write(self, data: Any, offset: int = 0) -> None:
        """Copies an array, or any bytes, to `offset`, by the tuned copy."""
        self._copy("write", _contiguous(data), offset)

    def _copy(self, function: str, view: memoryview, offset: int) -> None:
        place, length = size("the offset", offset), c_size_t(view.nbytes)
        self._call(function, place, address_of(view), length)

    def load(self, offset: int, width: int = 4) -> int:
        """Reads the aligned, unsigned word of 1, 2, 4 or 8 bytes at `offset`."""
        return self._ask("load", c_uint64, size("the offset", offset), size("width", width))

    def store(self, offset: int, value: int, width: int = 4) -> None:
        """Writes such a word, in one access. It keeps the low bytes of `value`."""
        place, bits = size("the offset", offset), long_word("the value", value)
        self._call("store", place, size("width", width), bits)

    def sync_for_device(self, offset: int, length: int) -> None:
        """Lets the device see what you wrote there. A multiple of 64 suits `offset` on any chip."""
        self._call("sync_for_device", size("the offset", offset), size("length", length))

    def sync_for_cpu(self, offset: int, length: int) -> None:
        """Lets you see what the device wrote there. It may drop writes that were not synced."""
        self._call("sync_for_cpu", size("the offset", offset), size("length", length))

    def wait(self, offset: int, mask: int, value: int, timeout_ms: int) -> None:
        """Waits until `word & mask == value`, for the 32-bit word at `offset`, which it syncs."""
        condition = size("the offset", offset), word("the mask", mask), word("the value", value)
        if self._waits("wait", timeout_ms, *condition):
            return
        message = "after {} ms the word at offset {} is {:#x}, not {:#x} under the mask {:#x}"
        raise WaitTimeoutError(message.format(timeout_ms, offset, self.load(offset), value, mask))

    def wait_interrupt(self, timeout_ms: int) -> None:
        """Waits for a UIO region's interrupt. Serve the device before you wait again."""
        if not self._waits("wait_interrupt", timeout_ms):
            raise WaitTimeoutError("no interrupt came within {} ms".format(timeout_ms))

    def _waits(self, function: str, timeout_ms: int, *arguments: Any) -> bool:
        """False if the time ran out."""
        deadline = time.monotonic() + count("the timeout", timeout_ms).value / 1000
        while True:
            left_ms = max(0, round((deadline - time.monotonic()) * 1000))
            try:
                slice_ms = count("the timeout", min(left_ms, _SLICE_MS))
                self._call(function, *(*arguments, slice_ms))
                return True
            except WaitTimeoutError:
                if left_ms <= _SLICE_MS:
                    return False

    def set_threads(self, threads: int) -> None:
        """Lets large copies use that many threads. No other thread may be using it."""
        self._call("set_threads", count("threads", threads))

    def tune(self, length: int, budget_ms: int = 100) -> None:
        """Learns now what the first copies of `length` bytes would. No other thread may use it.

        THIS OVERWRITES THE FIRST `length` BYTES.
        """
        self._call("tune", size("length", length), count("the budget", budget_ms))
