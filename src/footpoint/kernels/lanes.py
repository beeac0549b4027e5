"""`Lanes`: a row of float64 values that lives in two SIMD registers and does arithmetic like one number.

LLVM will not keep a block of sums in registers by itself, nor fuse a multiply and an add where exactness
depends on it. With this type a kernel says both, and still reads as ordinary arithmetic.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, models, overload, register_model

type Lanes = Any

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 16 if "+avx512f" in _FEATURES else 8

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT32 = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _typed(function: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(function)  # type: ignore[no-any-return]


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as float64, with numbers spread over all lanes if the result has lanes."""
    operands = []
    for kind, value in zip(signature.args, values, strict=True):
        if kind != _LANES:
            value = context.cast(builder, value, kind, types.float64)
            if signature.return_type == _LANES:
                value = builder.insert_element(_VECTOR(None), value, _INT32(0))
                value = builder.shuffle_vector(value, value, ir.VectorType(_INT32, WIDTH)(None))
        operands.append(value)
    return operands


def _elementwise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and the code of an operation on lanes, numbers or a mix."""
    result = _LANES if _LANES in kinds else types.float64
    return result(*kinds), lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    declared = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), arguments)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        return _call(builder, f"llvm.{name}.{f'v{WIDTH}' * (kind == _VECTOR)}f64", kind, *operands)

    return emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of `array[index]`, these being the first two arguments."""
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    index = [
        context.cast(builder, value, value_kind, types.intp)
        for value, value_kind in zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    ]
    return cgutils.get_item_pointer(context, builder, kind, array, index)


@_typed
def spread(_: Any, value: Any) -> Any:
    """The number in every lane."""
    return _LANES(value), lambda *call: _operands(*call)[0]


@_typed
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    return _elementwise(_llvm("fma"), a, b, c)


@_typed
def sqrt(_: Any, a: Any) -> Any:
    return _elementwise(_llvm("sqrt"), a)


@_typed
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a > b else otherwise`, lane by lane."""
    return _elementwise(
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices), a, b, then, otherwise
    )


@_typed
def nearest(_: Any, a: Any) -> Any:
    """The int64 nearest to a number."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _call(builder, "llvm.llrint.i64.f64", ir.IntType(64), *values)

    return types.int64(types.float64), emit


@_typed
def sum_of(_: Any, value: Any) -> Any:
    """The sum of the lanes, by halves."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        lanes, half = values[0], WIDTH
        while half := half // 2:
            turn = ir.VectorType(_INT32, WIDTH)([(lane + half) % WIDTH for lane in range(WIDTH)])
            lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, turn))
        return builder.extract_element(lanes, _INT32(0))

    return types.float64(value), emit


def _widened(builder: Any, stored: Any) -> Any:
    return stored if stored.type == _VECTOR else builder.fpext(stored, _VECTOR)


@_typed
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH float64 or float32 values that lie in memory from `array[index]` on."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(array.dtype), WIDTH)
        address = builder.bitcast(_address(context, builder, *call), stored.as_pointer())
        return _widened(builder, builder.load(address, align=1))

    return _LANES(array, index), emit


@_typed
def load_some(_: Any, array: Any, index: Any, begin: Any, end: Any) -> Any:
    """`load` for the lanes from `begin` to `end`. The others are zero, and their memory is not touched."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored, lane = ir.VectorType(context.get_value_type(array.dtype), WIDTH), _VECTOR([*map(float, range(WIDTH))])
        address = builder.bitcast(_address(context, builder, signature, values), stored.as_pointer())
        begin, end = _operands(context, builder, _LANES(*signature.args[2:]), values[2:])
        mask = builder.and_(builder.fcmp_ordered(">=", lane, begin), builder.fcmp_ordered("<", lane, end))
        name = f"llvm.masked.load.v{WIDTH}f{array.dtype.bitwidth}.p0"
        return _widened(builder, _call(builder, name, stored, address, _INT32(1), mask, stored(None)))

    return _LANES(array, index, begin, end), emit


@_typed
def gather(_: Any, array: Any, index: Any, stride: Any) -> Any:
    """`load` for values that lie `stride` bytes apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, signature, values)
        stored = ir.VectorType(context.get_value_type(array.dtype), WIDTH)(None)
        for lane in range(WIDTH):
            address = cgutils.pointer_add(builder, first, builder.mul(values[2], values[2].type(lane)))
            stored = builder.insert_element(stored, builder.load(address), _INT32(lane))
        return _widened(builder, stored)

    return _LANES(array, index, stride), emit


@_typed
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the lanes to a float64 array, from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    return types.void(array, index, value), emit


@_typed
def get(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for negative indices that would slow an inner loop."""
    return array.dtype(array, index), lambda context, builder, *call: builder.load(_address(context, builder, *call))


@_typed
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, likewise."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            context.cast(builder, values[2], value, array.dtype),
            _address(context, builder, signature, values),
        )

    return types.void(array, index, value), emit


@_typed
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing `array[index]` into the second-level cache. The index may be out of bounds."""

    def emit(context: Any, builder: Any, *call: Any) -> None:
        address = builder.bitcast(_address(context, builder, *call), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(2), _INT32(1))

    return types.void(array, index), emit


@_typed
def any_nonzero(_: Any, value: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered("!=", values[0], _VECTOR(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(value), emit


def _define_binary(python_operator: Any, instruction: Callable[..., Any]) -> None:
    apply = _typed(lambda _, a, b: _elementwise(instruction, a, b))
    overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_define_binary(operator.add, ir.IRBuilder.fadd)
_define_binary(operator.iadd, ir.IRBuilder.fadd)
_define_binary(operator.sub, ir.IRBuilder.fsub)
_define_binary(operator.mul, ir.IRBuilder.fmul)
_define_binary(operator.truediv, ir.IRBuilder.fdiv)
_negate = _typed(lambda _, a: _elementwise(ir.IRBuilder.fneg, a))
overload(operator.neg)(lambda a: (lambda a: _negate(a)) if a == _LANES else None)
