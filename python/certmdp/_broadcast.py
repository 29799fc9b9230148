"""Arrays that behave as flat ones with an entry for each outcome, but store no repeated entries.

An operation runs on the compact storage only if it is elementwise by definition, so its result equals that
on flat arrays. Any other operation marks the call as unsupported, and the caller repeats it with flat arrays.
"""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ._spaces import Array

# Functions other than ufuncs, each with the indices of the arguments in which it is elementwise.
_ELEMENTWISE_ARGUMENTS: dict[Callable[..., Any], tuple[int, ...]] = {
    np.where: (0, 1, 2),
    np.clip: (0, 1, 2),
    np.isclose: (0, 1),
    np.full_like: (0, 1),
    np.zeros_like: (0,),
    np.ones_like: (0,),
    np.copy: (0,),
    np.round: (0,),
    np.around: (0,),
    np.isin: (0,),
    np.interp: (0,),
    np.digitize: (0,),
    np.searchsorted: (1,),
}
_ELEMENTWISE_KEYWORDS = {"dtype", "decimals", "side", "rtol", "atol", "min", "max", "a_min", "a_max"}
_SCALAR_TYPES = (bool, int, float, str, type(None), np.generic)


class BroadcastContext:
    """The state that the arrays of one call share."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.size = math.prod(shape)
        # A flag as well as an exception, because the user's function may catch the exception.
        self.is_supported = True

    def reject_operation(self) -> NoReturn:
        self.is_supported = False
        raise TypeError("this operation needs flat arrays")

    def wrap_array(self, storage: Array) -> Any:
        return BroadcastArray(self, storage)

    def unwrap_operand(self, operand: Any) -> Any:
        """Return a scalar, or an array that broadcasts to `shape`."""
        if type(operand) is BroadcastArray:
            if operand._context is self:
                return operand._storage
        elif isinstance(operand, _SCALAR_TYPES):
            return operand
        elif type(operand) is np.ndarray and operand.shape in ((), (self.size,)):
            return operand.reshape(self.shape) if operand.ndim else operand
        self.reject_operation()

    def unwrap_result(self, result: Any) -> Any:
        return self.unwrap_operand(result) if type(result) is BroadcastArray else result


class BroadcastArray(NDArrayOperatorsMixin):
    """Stands for `np.broadcast_to(storage, context.shape).flatten()`. It never writes to `storage`."""

    __slots__ = ("_context", "_is_exported", "_storage")
    ndim = 1

    def __init__(self, context: BroadcastContext, storage: Array) -> None:
        self._context = context
        self._storage = storage
        self._is_exported = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._storage.dtype

    @property
    def shape(self) -> tuple[int]:
        return (self._context.size,)

    @property
    def size(self) -> int:
        return self._context.size

    def __len__(self) -> int:
        return self._context.size

    def astype(self, dtype: Any) -> Any:
        return self._context.wrap_array(self._storage.astype(dtype))

    def copy(self) -> Any:
        return self._context.wrap_array(self._storage)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)

    def round(self, decimals: int = 0) -> Any:
        return np.round(self, decimals)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Return the flat array, as for `table[array]`. It is read-only if it stands for a view."""
        array = np.broadcast_to(self._storage, self._context.shape).flatten()
        if dtype is not None and dtype != array.dtype:
            return array.astype(dtype)
        if not copy:
            array.flags.writeable = False
            self._is_exported = True
        return array

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        context, outputs = self._context, keywords.pop("out", ())
        if method != "__call__" or ufunc.signature or keywords.keys() - {"dtype"} or len(outputs) > 1:
            context.reject_operation()
        operands = [context.unwrap_operand(operand) for operand in inputs]
        if not outputs:
            result = ufunc(*operands, **keywords)
            return context.wrap_array(result) if ufunc.nout == 1 else tuple(map(context.wrap_array, result))
        output, storage = outputs[0], context.unwrap_operand(outputs[0])
        if type(output) is not BroadcastArray:
            ufunc(*operands, out=storage, **keywords)
        elif output._is_exported:
            context.reject_operation()
        else:
            shape = np.broadcast_shapes(storage.shape, *map(np.shape, operands))
            output._storage = ufunc(*operands, out=np.empty(shape, storage.dtype), **keywords)
        return output

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        context, indices = self._context, _ELEMENTWISE_ARGUMENTS.get(function, ())
        if not indices or keywords.keys() - _ELEMENTWISE_KEYWORDS:
            context.reject_operation()
        # Further arguments are `out`, `sorter` or `shape`. With one argument, `where` is `nonzero`.
        if len(arguments) > (3 if function is np.interp else max(2, len(indices))) or (
            function is np.where and len(arguments) != 3
        ):
            context.reject_operation()

        def unwrap_argument(argument: Any, is_elementwise: bool) -> Any:
            if is_elementwise:
                return context.unwrap_operand(argument)
            if type(argument) is BroadcastArray:
                context.reject_operation()
            return argument

        result = function(
            *(unwrap_argument(argument, index in indices) for index, argument in enumerate(arguments)),
            **{name: unwrap_argument(value, name != "dtype") for name, value in keywords.items()},
        )
        if type(result) is not np.ndarray or result.ndim != len(context.shape):
            context.reject_operation()
        # Some versions of `round` return an array of integers itself.
        return self if result is self._storage else context.wrap_array(result)

    def _reject_operation(self, *_: Any) -> NoReturn:
        self._context.reject_operation()

    __getitem__ = __setitem__ = __iter__ = __contains__ = __bool__ = _reject_operation
    __int__ = __float__ = __copy__ = __reduce_ex__ = _reject_operation
    # Code that tests `isinstance(array, np.ndarray)` must take the branch that it takes for flat arrays.
    __class__ = property(lambda _: np.ndarray)

    def __getattr__(self, name: str) -> NoReturn:
        # NumPy probes for the `__array_*` protocols before it calls `__array__`.
        if hasattr(np.ndarray, name) and not name.startswith("__array"):
            self._context.reject_operation()
        raise AttributeError(name)
