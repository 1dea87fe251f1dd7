"""Runs a library's kernels through NVIDIA's driver API."""

import ctypes
import functools
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from clef.hypergraph.errors import ClefError
from clef.hypergraph.schedule.gpu.passes import SERVICE, Service

_HOOK = ctypes.CFUNCTYPE(c_int64, c_int64, c_int64, c_int64, c_int64)
_MOST_SPARE_BYTES = 1 << 28
_INSTEAD = "`interpret(..., stage='scheduled')` and `clef run --interpret` run them without one"
# Kernels of one library share its hook, and all share the device's default stream.
_lock = threading.RLock()


class DeviceError(ClefError):
    """There is no device to launch on, or its driver has failed."""


class Driver:
    """The first device's primary context, which other libraries in the process share."""

    def __init__(self, library: Any) -> None:
        self._library, self._context, device = library, c_void_p(), c_int()
        self.call("cuInit", c_uint(0))
        self.call("cuDeviceGet", byref(device), c_int(0))
        self.call("cuDevicePrimaryCtxRetain", byref(self._context), device)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            text = c_char_p()
            self._library.cuGetErrorName(status, byref(text))
            raise DeviceError(f"{name} failed: {(text.value or b'').decode() or status}")

    @contextmanager
    def current(self) -> Iterator[None]:
        """Each thread has its own current context, which may be another library's."""
        self.call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._library.cuCtxPopCurrent_v2(byref(c_void_p()))


@functools.cache
def driver() -> Driver:
    try:
        return Driver(ctypes.CDLL("libcuda.so.1"))
    except (OSError, DeviceError) as error:
        raise DeviceError(f"launching kernels needs an NVIDIA GPU ({error}); {_INSTEAD}") from error


def refusal(device: str) -> DeviceError:
    return DeviceError(f"nothing can be launched on {device}, only compiled; {_INSTEAD}")


class Launcher:
    def __init__(self, library: ctypes.CDLL, ptx: str) -> None:
        self._driver, self._module = driver(), c_void_p()
        with self._driver.current():
            self._driver.call("cuModuleLoadData", byref(self._module), ptx.encode())
        self._slot, self._hook = c_void_p.in_dll(library, f"{SERVICE}_hook"), _HOOK(self._serve)
        self._functions: dict[int, c_void_p] = {}
        self._sizes: dict[int, int] = {}
        self._spare: dict[int, list[int]] = defaultdict(list)
        self._error: BaseException | None = None
        # A function that launches may be called from any of the library's threads.
        self._one_service = threading.Lock()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Around a call of the library. After an error, which this raises, nothing more is done."""
        with _lock, self._driver.current():
            self._slot.value, self._error = ctypes.cast(self._hook, c_void_p).value, None
            try:
                yield
                if self._error:
                    raise self._error
                self._driver.call("cuCtxSynchronize")
            finally:
                addresses, self._sizes = [*self._sizes], {}
                self._spare.clear()
                for address in addresses:
                    with suppress(DeviceError):
                        self._driver.call("cuMemFree_v2", c_uint64(address))

    def _serve(self, service: int, first: int, second: int, third: int) -> int:
        try:
            with self._one_service, self._driver.current():
                return 0 if self._error else self._done(Service(service), first, second, third)
        except BaseException as error:  # ctypes would print it, and go on
            self._error = self._error or error
            return 0

    def _done(self, service: Service, first: int, second: int, third: int) -> int:
        call = self._driver.call
        match service:
            case Service.ALLOCATE:
                return self._spare[first].pop() if self._spare[first] else self._allocated(first)
            case Service.FREE:
                # A loop would otherwise wait for the device in each iteration.
                self._spare[self._sizes[first]].append(first)
            case Service.UPLOAD:
                call("cuMemcpyHtoD_v2", c_uint64(second), c_void_p(first), c_size_t(third))
            case Service.DOWNLOAD:
                call("cuMemcpyDtoH_v2", c_void_p(first), c_uint64(second), c_size_t(third))
            case Service.LAUNCH:
                if first not in self._functions:
                    self._functions[first] = function = c_void_p()
                    call("cuModuleGetFunction", byref(function), self._module, c_char_p(first))
                shape = map(c_uint, (c_int64 * 6).from_address(second))
                parameters = (c_void_p * (third - 6))(*range(second + 48, second + 8 * third, 8))
                call(
                    "cuLaunchKernel",
                    self._functions[first],
                    *shape,
                    c_uint(0),
                    None,
                    parameters,
                    None,
                )
        return 0

    def _allocated(self, size: int) -> int:
        """What other sizes have left is freed first, if that is much."""
        if sum(each * len(spare) for each, spare in self._spare.items()) > _MOST_SPARE_BYTES:
            for address in (address for spare in self._spare.values() for address in spare):
                self._driver.call("cuMemFree_v2", c_uint64(address))
                del self._sizes[address]
            self._spare.clear()
        self._driver.call("cuMemAlloc_v2", byref(new := c_uint64()), c_size_t(size))
        self._sizes[new.value] = size
        return new.value
