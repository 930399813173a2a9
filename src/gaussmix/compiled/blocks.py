"""Register blocks: small grids of SIMD vectors with NumPy's broadcasting.

`load(view, (i, t), Shape(r, c))` takes `c` consecutive vectors from each of `r` rows of a view. Arithmetic on
blocks is unrolled, so a block lives in registers and `total += left * right.T` is a matrix micro-kernel.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic, lower_builtin, lower_getattr, models, register_model, typeof_impl

from .calls import CHECKED, INDEX, fail_outside
from .internals import cgutils, lower_constant, templates
from .views import locate, split_index, unpack


class Host(NamedTuple):
    vector_bytes: int
    registers: int


def _inspect_host() -> Host:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    if "+avx512f" in features:
        return Host(64, 32)
    if "+avx" in features:
        return Host(32, 16)
    return Host(16, 32 if "+neon" in features else 16)


HOST = _inspect_host()
Grid = list[list[Any]]
_CONTRACT = ["contract"]  # lets a multiply and an add fuse


@dataclass(frozen=True)
class Shape:
    rows: int
    vectors: int


class _ShapeType(types.Dummy):
    def __init__(self, shape: Shape) -> None:
        self.rows, self.vectors = shape.rows, shape.vectors
        super().__init__(repr(shape))


register_model(_ShapeType)(models.OpaqueModel)
typeof_impl.register(Shape)(lambda shape, context: _ShapeType(shape))
lower_constant(_ShapeType)(lambda context, builder, kind, shape: context.get_dummy_value())


class Block(types.Type):
    def __init__(self, dtype: Any, rows: int, vectors: int) -> None:
        self.dtype, self.rows, self.vectors = dtype, rows, vectors
        super().__init__(f"Block{rows}x{vectors}_{dtype}")

    @property
    def vector(self) -> Any:
        element = ir.DoubleType() if self.dtype == types.float64 else ir.FloatType()
        return ir.VectorType(element, HOST.vector_bytes * 8 // self.dtype.bitwidth)

    def build(self, builder: Any, cell: Callable[[int, int], Any]) -> Any:
        cells = [cell(i, j) for i in range(self.rows) for j in range(self.vectors)]
        return cgutils.make_anonymous_struct(builder, cells)

    def cells(self, builder: Any, value: Any) -> Grid:
        cells = cgutils.unpack_tuple(builder, value, self.rows * self.vectors)
        return [cells[i * self.vectors : (i + 1) * self.vectors] for i in range(self.rows)]


@register_model(Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: Block) -> None:
        super().__init__(manager, block, ir.LiteralStructType([block.vector] * (block.rows * block.vectors)))


def splat(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), scalar, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def broadcast(kinds: Any) -> Block:
    blocks = [kind for kind in kinds if isinstance(kind, Block)]
    return Block(blocks[0].dtype, max(b.rows for b in blocks), max(b.vectors for b in blocks))


def elementwise(operation: Callable[..., Any]) -> Callable[..., Any]:
    """The code generator that applies `operation(builder, *vectors)` across broadcast blocks and scalars."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = signature.return_type
        grids = [
            kind.cells(builder, value)
            if isinstance(kind, Block)
            else [[splat(builder, result.vector, context.cast(builder, value, kind, result.dtype))]]
            for kind, value in zip(signature.args, args, strict=True)
        ]
        return result.build(builder, lambda i, j: operation(builder, *(g[i % len(g)][j % len(g[0])] for g in grids)))

    return emit


class _Arithmetic(templates.AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return broadcast(args)(*args) if any(isinstance(kind, Block) for kind in args) else None


def _define(instruction: str, *operators: Any) -> None:
    emit = elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_CONTRACT))
    for symbol in operators:
        templates.infer_global(symbol)(_Arithmetic)
        for kinds in [(Block, Block), (Block, types.Number), (types.Number, Block)]:
            lower_builtin(symbol, *kinds)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = Block

    def resolve_T(self, block: Block) -> Block:
        return Block(block.dtype, block.vectors, block.rows)


@lower_getattr(Block, "T")
def _transpose(context: Any, builder: Any, block: Block, value: Any) -> Any:
    cells = block.cells(builder, value)
    return Block(block.dtype, block.vectors, block.rows).build(builder, lambda i, j: cells[j][i])


def _elements(builder: Any, view: Any, index: Any, rows: int, columns: int) -> Callable[[int, int], Any]:
    """The addresses in a rectangle of this size whose corner is `view[index]`, by row and column."""
    index, shape = split_index(builder, index), unpack(builder, view)[1]
    if len(index) != len(shape) or (rows > 1 and len(shape) == 1):
        raise TypeError(f"A block of {rows} rows at {len(index)} indices does not fit a view of {len(shape)} axes")
    corner = locate(builder, view, index, rows, columns)
    return lambda i, j: builder.gep(corner, [builder.add(builder.mul(shape[-1], INDEX(i)), INDEX(j))])


def _vectors(builder: Any, view: Any, index: Any, block: Block) -> Callable[[int, int], Any]:
    lanes = block.vector.count
    element = _elements(builder, view, index, block.rows, block.vectors * lanes)
    return lambda i, j: builder.bitcast(element(i, j * lanes), block.vector.as_pointer())


@intrinsic
def span(typing: Any, view: Any, shape: Any) -> Any:
    """How many columns of a view a block covers."""
    columns = shape.vectors * Block(view.dtype, 1, 1).vector.count
    return types.int64(view, shape), lambda context, builder, signature, args: INDEX(columns)


@intrinsic
def zeros(typing: Any, like: Any, shape: Any) -> Any:
    block = Block(like.dtype, shape.rows, shape.vectors)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Loops over blocks are short and already unrolled: more unrolling slows them and their compilation.
        builder.function.attributes.add("optsize")
        return block.build(builder, lambda i, j: block.vector(None))

    return block(like, shape), emit


@intrinsic
def load(typing: Any, view: Any, index: Any, shape: Any) -> Any:
    block = Block(view.dtype, shape.rows, shape.vectors)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _vectors(builder, args[0], args[1], block)
        return block.build(builder, lambda i, j: builder.load(vector(i, j), align=1))

    return block(view, index, shape), emit


@intrinsic
def store(typing: Any, view: Any, index: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _vectors(builder, args[0], args[1], block)
        for i, row in enumerate(block.cells(builder, args[2])):
            for j, cell in enumerate(row):
                builder.store(cell, vector(i, j), align=1)

    return (types.none(view, index, block), emit) if block.dtype == view.dtype else None


@intrinsic
def spread(typing: Any, view: Any, index: Any, shape: Any) -> Any:
    """One element for each row of a block, repeated in all lanes: down a matrix, or along a vector."""
    block = Block(view.dtype, shape.rows, 1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        down = view.ndim > 1
        element = _elements(builder, args[0], args[1], *((block.rows, 1) if down else (1, block.rows)))

        def cell(i: int, j: int) -> Any:
            return splat(builder, block.vector, builder.load(element(i, 0) if down else element(0, i)))

        return block.build(builder, cell)

    return block(view, index, shape), emit


@intrinsic
def lane_offsets(typing: Any, like: Any, offsets: Any, start: Any) -> Any:
    """One offset for each lane of a vector, held in registers for `gather`."""
    lanes = Block(like.dtype, 1, 1).vector.count

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = _elements(builder, args[1], args[2], 1, lanes)
        return cgutils.pack_array(builder, [builder.load(element(0, i)) for i in range(lanes)])

    return types.UniTuple(types.int64, lanes)(like, offsets, types.int64), emit


def _gather(context: Any, builder: Any, block: Block, stored: Any, address: Any, offsets: Any) -> Any:
    vector = block.vector(ir.Undefined)
    for lane, offset in enumerate(cgutils.unpack_tuple(builder, offsets)):
        pointer = builder.inttoptr(builder.add(address, offset), context.get_value_type(stored).as_pointer())
        value = context.cast(builder, builder.load(pointer, align=1), stored, block.dtype)
        vector = builder.insert_element(vector, value, INDEX(lane))
    return block.build(builder, lambda i, j: vector)


@intrinsic
def gather(typing: Any, vector: Any, offsets: Any) -> Any:
    """The elements of a vector that lie at these offsets, in bytes."""
    block = Block(vector.dtype, 1, 1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, (length,) = unpack(builder, args[0])
        for offset in cgutils.unpack_tuple(builder, args[1]) if CHECKED else ():
            fail_outside(builder, builder.sdiv(offset, INDEX(vector.dtype.bitwidth // 8)), length)
        return _gather(context, builder, block, vector.dtype, builder.ptrtoint(pointer, INDEX), args[1])

    return block(vector, offsets), emit


@intrinsic
def gather_at(typing: Any, like: Any, stored: Any, address: Any, offsets: Any) -> Any:
    """The numbers at `address + offsets`, which have the type of `stored`. The caller checks the bounds."""
    block = Block(like.dtype, 1, 1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _gather(context, builder, block, stored, args[2], args[3])

    return block(like, stored, types.int64, offsets), emit


def _add(builder: Any, vectors: Any) -> Any:
    first, *others = vectors
    for other in others:
        first = builder.fadd(first, other, flags=_CONTRACT)
    return first


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _lane_sums(builder: Any, vectors: list[Any]) -> list[Any]:
    """The sum of each vector's lanes, as float64. Two vectors at a time share their shuffles."""
    sums = []
    for start in range(0, len(vectors), 2):
        pair = vectors[start : start + 2]
        width = pair[0].type.count
        evens = [lane + side for lane in range(0, width, 2) for side in (0, width)]
        mixed = builder.fadd(*(_shuffle(builder, pair[0], pair[-1], [e + odd for e in evens]) for odd in (0, 1)))
        while (width := width // 2) > 1:
            mixed = builder.fadd(*(_shuffle(builder, mixed, mixed, range(at, at + width)) for at in (0, width)))
        sums += [builder.extract_element(mixed, INDEX(i)) for i in range(len(pair))]
    return [s if s.type == ir.DoubleType() else builder.fpext(s, ir.DoubleType()) for s in sums]


@intrinsic
def sum_rows(typing: Any, block: Any) -> Any:
    result = Block(block.dtype, 1, block.vectors)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells = block.cells(builder, args[0])
        return result.build(builder, lambda i, j: _add(builder, [row[j] for row in cells]))

    return result(block), emit


@intrinsic
def total(typing: Any, block: Any) -> Any:
    """The sum of everything in a block."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lane_sums(builder, [_add(builder, [v for row in block.cells(builder, args[0]) for v in row])])[0]

    return types.float64(block), emit


def _total_adder(lower: bool) -> Any:
    def add(typing: Any, view: Any, index: Any, block: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            element = _elements(builder, args[0], args[1], block.rows, block.vectors)
            for i, row in enumerate(block.cells(builder, args[2])):
                for j, value in enumerate(_lane_sums(builder, row[: i + 1] if lower else row)):
                    pointer = element(i, j)
                    builder.store(builder.fadd(builder.load(pointer), value), pointer)

        return types.none(view, index, block), emit

    return intrinsic(add)


# view[index + (i, j)] += the sum of the lanes of block[i, j]; the second only where j <= i.
add_totals = _total_adder(lower=False)
add_lower_totals = _total_adder(lower=True)
