"""Python equivalents of the pointers, records and numbers of compiled code.

They are the static types of kernel code, and its runtime values under `NUMBA_DISABLE_JIT=1`. As in compiled code,
a load widens an integer, a store truncates it, and floating-point arithmetic never raises.
"""

import ctypes
import operator
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def _wrap_total_operator(method: Callable[[float, float], float]) -> Callable[..., float]:
    """Wrap a method of `float` that never raises, so that its result is an `IeeeFloat`."""
    return lambda self, other: result if (result := method(self, other)) is NotImplemented else IeeeFloat(result)


def _wrap_operator(operation: Callable[..., float]) -> tuple[Callable[..., float], Callable[..., float]]:
    """Return the normal and the reflected method that apply `operation` with NumPy's semantics."""

    def apply_operation(left: float, right: float) -> float:
        if not (isinstance(left, int | float) and isinstance(right, int | float)):
            return NotImplemented
        return IeeeFloat(operation(np.float64(left), np.float64(right)))

    return apply_operation, lambda right, left: apply_operation(left, right)


class IeeeFloat(float):
    """A float for which overflow and division by zero give infinity or NaN. Its comparisons give Python booleans."""

    __add__, __radd__ = _wrap_total_operator(float.__add__), _wrap_total_operator(float.__radd__)
    __sub__, __rsub__ = _wrap_total_operator(float.__sub__), _wrap_total_operator(float.__rsub__)
    __mul__, __rmul__ = _wrap_total_operator(float.__mul__), _wrap_total_operator(float.__rmul__)
    __truediv__, __rtruediv__ = _wrap_operator(operator.truediv)
    __floordiv__, __rfloordiv__ = _wrap_operator(operator.floordiv)
    __mod__, __rmod__ = _wrap_operator(operator.mod)
    __pow__, __rpow__ = _wrap_operator(operator.pow)

    def __abs__(self) -> float:
        return IeeeFloat(super().__abs__())

    def __neg__(self) -> float:
        return IeeeFloat(super().__neg__())


class Pointer[Item]:
    """A raw address, indexed like an array but with no length, reference count or wraparound of negative indices."""

    def __init__(self, address: int, dtype: DTypeLike, owner: object = None) -> None:
        self.address, self.dtype = int(address), np.dtype(dtype)
        self._owner = owner  # keeps the memory allocated

    def __getitem__(self, index: int) -> Item:
        return _load_item(self.address + int(index) * self.dtype.itemsize, self.dtype)

    def __setitem__(self, index: int, value: Item) -> None:
        _store_item(self.address + int(index) * self.dtype.itemsize, self.dtype, value)


class Record:
    """A reference to an item of a structured dtype, whose fields are attributes. A subclass may annotate them."""

    _address: int
    _dtype: np.dtype

    def __init__(self, address: int, dtype: np.dtype) -> None:
        vars(self).update(_address=address, _dtype=dtype)

    def __getattr__(self, name: str) -> Any:
        return _load_item(*self._locate_field(name))

    def __setattr__(self, name: str, value: object) -> None:
        _store_item(*self._locate_field(name), value)

    __getitem__, __setitem__ = __getattr__, __setattr__

    def __repr__(self) -> str:
        return repr(view_memory(self._address, self._dtype, 1).view(np.ndarray)[0])

    def _locate_field(self, name: str) -> tuple[int, np.dtype]:
        fields = self._dtype.fields
        if fields is None or name not in fields:
            raise AttributeError(f"the record has no field {name!r}")
        return self._address + fields[name][1], fields[name][0]


class WideningArray(np.ndarray):
    """An array whose items are Python numbers or `Record`s, so that arithmetic on small integers cannot overflow."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        if isinstance(item, np.void):  # the ellipsis selects the same item as a view
            return Record(super().__getitem__((*np.index_exp[index], ...)).ctypes.data, self.dtype)
        return _widen_scalar(item) if isinstance(item, np.generic) else item

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, np.asarray(value).astype(self.dtype) if isinstance(value, int) else value)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))


def view_memory(address: int, dtype: np.dtype, length: int) -> WideningArray:
    """Return an array of `length` items at `address`, without copying."""
    return np.frombuffer((ctypes.c_char * (length * dtype.itemsize)).from_address(address), dtype).view(WideningArray)


def convert_argument(value: object) -> object:
    """Convert a kernel's argument to the types that behave as compiled code does. Arrays keep their memory."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(convert_argument, value))
    if isinstance(value, np.ndarray):
        return value.view(WideningArray)
    if isinstance(value, float):
        return IeeeFloat(value)
    return _widen_scalar(value) if isinstance(value, np.generic) else value


def _widen_scalar(scalar: np.generic) -> object:
    if isinstance(scalar, np.float64):
        return IeeeFloat(scalar)
    # uint64 arithmetic must wrap around, and float32 arithmetic must round.
    return scalar.item() if scalar.dtype.kind in "biu" and scalar.dtype != np.uint64 else scalar


@cache
def _get_scalar_codec(dtype: np.dtype) -> tuple[Any, type]:
    """Return the ctypes type that accesses a scalar of `dtype`, and the Python type of its values."""
    return np.ctypeslib.as_ctypes_type(dtype), type(_widen_scalar(dtype.type(0)))


def _load_item(address: int, dtype: np.dtype) -> Any:
    if dtype.names:
        return Record(address, dtype)
    if dtype.shape:
        return view_memory(address, dtype, 1)[0]
    c_type, python_type = _get_scalar_codec(dtype)
    return python_type(c_type.from_address(address).value)


def _store_item(address: int, dtype: np.dtype, value: Any) -> None:
    if dtype.names:
        ctypes.memmove(address, value._address if isinstance(value, Record) else value.tobytes(), dtype.itemsize)
    else:
        c_type, python_type = _get_scalar_codec(dtype)
        c_type.from_address(address).value = int(value) if dtype.kind in "iu" else python_type(value)
