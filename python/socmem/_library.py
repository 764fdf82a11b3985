"""The C library. ctypes needs no compiler, and releases the GIL during each call."""

import ctypes
import operator
import os
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ._errors import BY_CODE, Error, OutOfRangeError

_BUNDLED = Path(__file__).with_name("libsocmem.so")
_library = ctypes.CDLL(
    os.environ.get("SOCMEM_LIBRARY") or (str(_BUNDLED) if _BUNDLED.exists() else "libsocmem.so.0")
)
_library.socmem_last_error.restype = _library.socmem_version.restype = c_char_p
_library.socmem_close.restype = _library.socmem_barrier.restype = None


def call(name: str, *arguments: Any) -> None:
    """Takes ctypes' own values, since a bare number would be cut to an int."""
    code = getattr(_library, "socmem_" + name)(*arguments)
    if code:
        raise BY_CODE.get(code, Error)(_library.socmem_last_error().decode(errors="replace"))


def _unsigned(kind: Any, what: str, value: int) -> Any:
    number = kind(operator.index(value))
    if number.value != value:
        raise OutOfRangeError("{} must be from 0 to {}, not {}".format(what, kind(-1).value, value))
    return number


def size(what: str, value: int) -> Any:
    return _unsigned(c_size_t, what, value)


def count(what: str, value: int) -> Any:
    return _unsigned(c_uint, what, value)


def word(what: str, value: int) -> Any:
    return _unsigned(c_uint32, what, value)


def long_word(what: str, value: int) -> Any:
    return _unsigned(c_uint64, what, value)


class Handle:
    """An open buffer. It closes once no array, call or `Buffer` refers to it.

    A traceback keeps the variables of each function that it passed, so none may still hold one.
    """

    def __init__(self, function: str, *arguments: Any) -> None:
        self.pointer = c_void_p()
        # The module's own names may be gone by the time that Python ends.
        self._close = _library.socmem_close
        call(function, *(*arguments, ctypes.byref(self.pointer)))

    def __del__(self) -> None:
        self._close(self.pointer)


class _PyBuffer(ctypes.Structure):
    """CPython's Py_buffer: the address, and room for the rest."""

    _fields_ = (("address", c_void_p), ("rest", c_void_p * 15))


def address_of(view: memoryview) -> c_void_p:
    """Valid while `view` lives. ctypes' own way refuses what is read-only, such as bytes."""
    exported = _PyBuffer()
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(view), ctypes.byref(exported), c_int(0))
    address = c_void_p(exported.address)
    ctypes.pythonapi.PyBuffer_Release(ctypes.byref(exported))
    return address


def barrier() -> None:
    """Completes this thread's earlier accesses before any later one. It syncs no cache."""
    _library.socmem_barrier()


def version() -> str:
    """The library's version, such as "0.2.0"."""
    return str(_library.socmem_version().decode())
