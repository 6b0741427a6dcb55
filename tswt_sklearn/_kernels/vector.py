"""A SIMD vector type for Numba, as wide as this processor's registers.

LLVM does not vectorise filter loops by itself, so the kernels say which values go side by side.
A vector holds `LANES` numbers, and has `+`, `-`, `*`, `/` and `abs`. Arrays are addressed by their
flat index and must be contiguous. With ``NUMBA_BOUNDSCHECK=1`` every access is checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiler import BOUNDS_ARE_CHECKED

_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
# NEON and SSE hold four floats; LLVM gives them two registers a vector.
LANES = 16 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
intrinsic: Any = extending.intrinsic  # Callers do not pass the typing context that it declares.


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")

    if TYPE_CHECKING:  # What its values can do inside a kernel.

        def __add__(self, other: "Vector") -> "Vector": ...
        def __sub__(self, other: "Vector") -> "Vector": ...
        def __mul__(self, other: "Vector") -> "Vector": ...
        def __abs__(self) -> "Vector": ...


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _lanes(values: Any, element: Any = _INT32) -> Any:
    return ir.Constant(ir.VectorType(element, LANES), list(values))


def _broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, _lanes([0] * LANES))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _overloaded(name: str, vector: Any) -> str:
    return f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    if BOUNDS_ARE_CHECKED:
        below = builder.icmp_signed("<", at, _INT64(0))
        above = builder.icmp_signed(">", builder.add(at, count), array.nitems)
        with builder.if_then(builder.or_(below, above), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("vector out of bounds",))
    return builder.gep(array.data, [at])


def _vector_pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    pointer = _pointer(context, builder, kind, array, at, count)
    return builder.bitcast(pointer, context.get_value_type(Vector(kind.dtype)).as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.load(_vector_pointer(context, builder, kind, array, at, _INT64(LANES)), align=1)


def _store(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> None:
    builder.store(vector, _vector_pointer(context, builder, kind, array, at, _INT64(LANES)), 1)


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """``array.flat[at]``, without Numba's test for a negative index."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args[0], args[1], _INT64(1)))

    return array.dtype(array, types.int64), emit


@intrinsic
def opaque(_: Any, index: Any) -> Any:
    """The same index, which the optimiser cannot see through.

    In a loop that touches more addresses than there are registers, this stops LLVM from giving each
    a variable of its own, all of which it would then spill.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.asm(ir.FunctionType(_INT64, [_INT64]), "", "=r,0", args, side_effect=True)

    return types.int64(types.int64), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The same number in every lane."""
    return Vector(scalar)(scalar), lambda context, builder, _, args: _broadcast(builder, args[0])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """``array.flat[at : at + LANES]``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _load(context, builder, array, *args)

    return Vector(array.dtype)(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """``array.flat[at : at + LANES] = vector``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        _store(context, builder, array, *args)

    return types.void(array, types.int64, Vector(array.dtype)), emit


@intrinsic
def load_even(_: Any, array: Any, at: Any) -> Any:
    """``array.flat[at : at + 2 * LANES : 2]``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        low = _load(context, builder, array, *args)
        high = _load(context, builder, array, args[0], builder.add(args[1], _INT64(LANES)))
        return builder.shuffle_vector(low, high, _lanes(range(0, 2 * LANES, 2)))

    return Vector(array.dtype)(array, types.int64), emit


def _first_lanes(builder: Any, count: Any) -> Any:
    count = _broadcast(builder, builder.trunc(count, _INT32))
    return builder.icmp_signed("<", _lanes(range(LANES)), count)


@intrinsic
def load_first(_: Any, array: Any, at: Any, count: Any) -> Any:
    """``array.flat[at : at + count]``, then zeros. No memory past those is touched."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = _vector_pointer(context, builder, array, *args)
        vector = context.get_value_type(Vector(array.dtype))
        name, wanted = _overloaded("masked.load", vector) + ".p0", _first_lanes(builder, args[2])
        return _call(builder, name, vector, pointer, _INT32(1), wanted, ir.Constant(vector, None))

    return Vector(array.dtype)(array, types.int64, types.int64), emit


@intrinsic
def first(_: Any, count: Any, vector: Any, rest: Any) -> Any:
    """The first `count` lanes of `vector`, and the other lanes of `rest`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(_first_lanes(builder, args[0]), *args[1:])

    return vector(types.int64, vector, vector), emit


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """A vector of floats or of unsigned integers, as ``np.float32`` or ``np.float64``."""
    result = Vector(dtype.instance_type)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = context.get_value_type(result)
        if isinstance(vector.dtype, types.Integer):
            return builder.uitofp(args[0], target)
        widens = result.dtype.bitwidth > vector.dtype.bitwidth
        return (builder.fpext if widens else builder.fptrunc)(args[0], target)

    return result(vector, dtype), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _call(builder, _overloaded("fmuladd", args[0].type), args[0].type, *args)

    return a(a, a, a), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _call(builder, _overloaded("sqrt", args[0].type), args[0].type, *args)

    return vector(vector), emit


@intrinsic
def where_above(_: Any, a: Any, b: Any, value: Any) -> Any:
    """`value` in the lanes where ``a > b``, and 0 in the others. NaN is above nothing."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        zeros = ir.Constant(args[2].type, None)
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], zeros)

    return value(a, a, value), emit


def accumulator(slots: Sequence[str]) -> Any:
    """``add(array, at, "a b", (a, b))``, which adds vectors to the slots of those names.

    The slots are adjacent vectors from `at` on. Names are looked up at compile time.
    """

    @intrinsic(prefer_literal=True)
    def add(_: Any, array: Any, at: Any, names: Any, vectors: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            values = cgutils.unpack_tuple(builder, args[3])
            for name, vector in zip(names.literal_value.split(), values, strict=True):
                place = builder.add(args[1], _INT64(slots.index(name) * LANES))
                total = builder.fadd(_load(context, builder, array, args[0], place), vector)
                _store(context, builder, array, args[0], place, total)

        return types.void(array, types.int64, names, vectors), emit

    return add


@intrinsic
def transpose(_: Any, array: Any, source: Any, first_half: Any, second_half: Any) -> Any:
    """Turn the lanes of `LANES` adjacent vectors into vectors, which are stored in two runs."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        def places(start: Any, count: int) -> list[Any]:
            return [builder.add(start, _INT64(i * LANES)) for i in range(count)]

        rows = [_load(context, builder, array, args[0], at) for at in places(args[1], LANES)]
        # Swap the off-diagonal blocks of side 1, 2, 4, ...
        for side in (1 << bit for bit in range(LANES.bit_length() - 1)):
            upper = _lanes(LANES + i - side if i & side else i for i in range(LANES))
            lower = _lanes(LANES + i if i & side else i + side for i in range(LANES))
            rows = [
                builder.shuffle_vector(
                    rows[i & ~side], rows[i | side], lower if i & side else upper
                )
                for i in range(LANES)
            ]
        targets = places(args[2], LANES // 2) + places(args[3], LANES // 2)
        for at, row in zip(targets, rows, strict=True):
            _store(context, builder, array, args[0], at, row)

    return types.void(array, *[types.int64] * 3), emit


def _binary(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def lanewise(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, _, args: operation(builder, a.dtype, *args)

    return lanewise


def _select(comparison: str) -> Callable[..., Any]:
    def operation(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        compare = builder.fcmp_ordered if dtype in types.real_domain else builder.icmp_unsigned
        return builder.select(compare(comparison, a, b), a, b)

    return operation


def _reduction(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def across_lanes(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            (value,) = args
            for shift in (LANES >> bit for bit in range(1, LANES.bit_length())):
                partner = _lanes(i ^ shift for i in range(LANES))
                other = builder.shuffle_vector(value, value, partner)
                value = operation(builder, vector.dtype, value, other)
            return builder.extract_element(value, _INT32(0))

        return vector.dtype(vector), emit

    return across_lanes


minimum, lane_min = _binary(_select("<")), _reduction(_select("<"))
maximum, lane_max = _binary(_select(">")), _reduction(_select(">"))
lane_sum = _reduction(lambda builder, _, a, b: builder.fadd(a, b))


def _define_operator(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda context, builder, _, args: getattr(builder, instruction)(*args)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
_define_operator(operator.iadd, "fadd")

type_callable(abs)(lambda _: lambda vector: vector if isinstance(vector, Vector) else None)


@lower_builtin(abs, Vector)
def _absolute(context: Any, builder: Any, _: Any, args: Any) -> Any:
    return _call(builder, _overloaded("fabs", args[0].type), args[0].type, *args)
