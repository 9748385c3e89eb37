"""Rows of a block as single LLVM vectors, which Numba does not arrive at alone.

A *panel* is an array of records, each holding one vertex's entries in a few columns (the *lanes*).
Sixteen float32 lanes are one cache line and one AVX-512 register, so that a product with the whole
panel costs little more than a product with one vector. LLVM splits the vectors for AVX2 and NEON.
The record type tells a kernel the precision and the number of lanes when it is compiled.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_INT = ir.IntType(32)


class RowType(types.Type):
    """Numba's type for one row of a panel, held in registers."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"RowType({dtype}, {lanes})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.dtype == types.float32 else ir.DoubleType(), self.lanes)


@register_model(RowType)
class _RowTypeModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: RowType) -> None:
        super().__init__(manager, row, row.vector)


def _row_of(panel: Any, like: Any = None) -> RowType:
    """The type of a panel's rows, in the precision of the plain array `like` if that is given."""
    field = panel.dtype.typeof("row")
    return RowType((field if like is None else like).dtype, field.shape[0])


class _Code:
    """Emits LLVM instructions. Arrays arrive as typed pointers, integers as words, and tuples as lists."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def unwrap(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, types.Array):
            data = self.context.make_array(kind)(self.context, self.builder, value).data
            is_panel = isinstance(kind.dtype, types.Record)
            return self.builder.bitcast(data, _row_of(kind).vector.as_pointer()) if is_panel else data
        if isinstance(kind, types.BaseTuple):
            parts = enumerate(cast(Any, kind))
            return [self.unwrap(self.builder.extract_value(value, t), part) for t, part in parts]
        is_index = isinstance(kind, types.Integer)
        return self.context.cast(self.builder, value, kind, types.intp) if is_index else value

    def at(self, pointer: Any, index: Any) -> Any:
        return self.builder.gep(pointer, [_INT(index) if isinstance(index, int) else index])

    def get(self, pointer: Any, index: Any) -> Any:
        value = self.builder.load(self.at(pointer, index), align=4)
        if isinstance(value.type, ir.IntType) and value.type.width < cgutils.intp_t.width:
            return self.builder.zext(value, cgutils.intp_t)
        return value

    def put(self, pointer: Any, index: Any, value: Any) -> None:
        self.builder.store(self.convert(value, pointer.type.pointee), self.at(pointer, index), align=4)

    def lane(self, pointer: Any, index: Any, lane: int) -> Any:
        return self.get(
            self.builder.bitcast(self.at(pointer, index), pointer.type.pointee.element.as_pointer()), lane
        )

    def convert(self, value: Any, vector: Any) -> Any:
        """Round or widen to a vector type; a scalar fills all lanes."""
        scalar = not isinstance(value.type, ir.VectorType)
        wanted = vector.element if scalar else vector
        if value.type != wanted:
            widen = isinstance(vector.element, ir.DoubleType)
            value = (self.builder.fpext if widen else self.builder.fptrunc)(value, wanted)
        if not scalar:
            return value
        one = self.builder.insert_element(vector(ir.Undefined), value, _INT(0))
        return self.builder.shuffle_vector(one, one, ir.VectorType(_INT, vector.count)(None))

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        vector = c.type
        name = f"llvm.fmuladd.v{vector.count}{vector.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(vector, [vector] * 3), name
        )
        return self.builder.call(function, [self.convert(a, vector), self.convert(b, vector), c])

    def variable(self, value: Any) -> Any:
        slot = cgutils.alloca_once(self.builder, value.type)
        self.builder.store(value, slot)
        return slot

    def accumulate(self, slot: Any, a: Any, b: Any) -> None:
        self.builder.store(self.fma(a, b, self.builder.load(slot)), slot)

    def span(self, start: Any, stop: Any) -> Any:
        return cgutils.for_range(self.builder, stop, start=start)

    @contextmanager
    def edges(self, matrix: Any, panel: Any, i: Any) -> Iterator[tuple[Any, Any]]:
        """Loop over row i's weights and the panel's rows that they lead to."""
        indptr, indices, weights = matrix
        with self.span(self.get(indptr, i), self.get(self.at(indptr, i), 1)) as edge:
            yield self.get(weights, edge.index), self.get(panel, self.get(indices, edge.index))

    def registers(self, vector: Any) -> int:
        """How many such vectors can stay in registers, leaving half of those free."""
        features = self.context.codegen().magic_tuple()[2]
        room = 1024 if "+avx512f" in features else 256
        return room // (vector.count * (8 if isinstance(vector.element, ir.DoubleType) else 4))


def _operation(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a Numba intrinsic of a function ``(code, *arguments)``; `returns` maps their types to its own."""

    def decorate(body: Callable[..., Any]) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            code = _Code(context, builder)
            result = body(code, *map(code.unwrap, values, signature.args))
            return context.get_dummy_value() if result is None else result

        def typer(_: Any, *kinds: Any) -> Any:
            return returns(*kinds)(*map(types.unliteral, kinds)), emit

        vars(typer)["__signature__"] = inspect.signature(body)
        typer.__name__ = body.__name__
        return intrinsic(typer)

    return decorate


def _nothing(*_: Any) -> Any:
    return types.none


def _last(*kinds: Any) -> Any:
    return kinds[-1]


@_operation(lambda panel, i: _row_of(panel))
def load(code: _Code, panel: Any, i: Any) -> Any:
    """Row i of a panel."""
    return code.get(panel, i)


@_operation(lambda panel, i, like: _row_of(panel, like))
def load_as(code: _Code, panel: Any, i: Any, like: Any) -> Any:
    """Row i of a panel, in the precision of the array `like`."""
    return code.convert(code.get(panel, i), ir.VectorType(like.type.pointee, panel.type.pointee.count))


@_operation(_nothing)
def store(code: _Code, panel: Any, i: Any, row: Any) -> None:
    """Set row i of a panel."""
    code.put(panel, i, row)


@_operation(_row_of)
def zeros(code: _Code, panel: Any) -> Any:
    """A row of zeros, of the panel's type."""
    return panel.type.pointee(None)


@_operation(_last)
def times(code: _Code, a: Any, b: Any) -> Any:
    """a * b, where a is a row or a scalar, in the precision of b."""
    return code.builder.fmul(code.convert(a, b.type), b)


@_operation(_last)
def fma(code: _Code, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, where a and b are rows or scalars, in the precision of c."""
    return code.fma(a, b, c)


@_operation(_last)
def add_differences(code: _Code, matrix: Any, panel: Any, i: Any, total: Any) -> Any:
    """total + the sum of w_ij (x_i - x_j): row i of L x, in the form that is accurate for smooth x."""
    own, slot = code.convert(code.get(panel, i), total.type), code.variable(total)
    with code.edges(matrix, panel, i) as (weight, other):
        code.accumulate(slot, weight, code.builder.fsub(own, code.convert(other, total.type)))
    return code.builder.load(slot)


@_operation(_last)
def add_entries(code: _Code, matrix: Any, panel: Any, i: Any, total: Any) -> Any:
    """total + row i of the product of a CSR matrix and a panel."""
    slot = code.variable(total)
    with code.edges(matrix, panel, i) as (weight, other):
        code.accumulate(slot, weight, other)
    return code.builder.load(slot)


@_operation(_last)
def add_neighbors(code: _Code, matrix: Any, panel: Any, i: Any, total: Any) -> Any:
    """total + the sum of x_j, whatever the weights."""
    slot = code.variable(total)
    with code.edges(matrix, panel, i) as (_, other):
        code.builder.store(code.builder.fadd(code.builder.load(slot), other), slot)
    return code.builder.load(slot)


@_operation(_nothing)
def add_gram(code: _Code, left: Any, start: Any, right: Any, count: Any, out: Any) -> None:
    """out[:lanes] += left[start:start + count].T @ right[:count], summed in the precision of `right`."""
    vector, left = right.type.pointee, code.at(left, start)
    group = min(vector.count, max(2, code.registers(vector)))
    for first in range(0, vector.count, group):
        slots = {lane: code.variable(vector(None)) for lane in range(first, first + group)}
        with code.span(count.type(0), count) as i:
            row = code.get(right, i.index)
            for lane, slot in slots.items():
                code.accumulate(slot, code.lane(left, i.index, lane), row)
        for lane, slot in slots.items():
            part = code.convert(code.builder.load(slot), out.type.pointee)
            code.put(out, lane, code.builder.fadd(code.get(out, lane), part))


@_operation(_nothing)
def add_product(code: _Code, source: Any, start: Any, factor: Any, count: Any, out: Any) -> None:
    """out[:count] += source[start:start + count] @ factor[:lanes], for count a multiple of four."""
    vector, source = out.type.pointee, code.at(source, start)
    group = 4 if code.registers(vector) >= 4 else 2
    with cgutils.for_range_slice(code.builder, count.type(0), count, count.type(group)) as (i, _):
        rows = [code.builder.add(i, i.type(step)) for step in range(group)]
        sums = [code.get(out, row) for row in rows]
        for lane in range(vector.count):
            line = code.get(factor, lane)
            sums = [code.fma(code.lane(source, row, lane), line, sums[t]) for t, row in enumerate(rows)]
        for row, total in zip(rows, sums, strict=True):
            code.put(out, row, total)
