"""Mathematical functions on register blocks."""

import math
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .blocks import broadcast, elementwise
from .internals import cgutils


class _Lanes:
    """Emits arithmetic on vectors of one type, and on their bits."""

    def __init__(self, builder: Any, like: Any) -> None:
        self.builder, self.kind = builder, like.type
        self.format = np.finfo(np.float64 if self.kind.element == ir.DoubleType() else np.float32)
        self.integers = ir.VectorType(ir.IntType(self.format.bits), self.kind.count)
        self.mantissa = self.integers([self.format.nmant] * self.kind.count)

    def constant(self, value: float) -> Any:
        return self.kind([float(value)] * self.kind.count)

    def bits(self, value: Any) -> Any:
        return self.builder.bitcast(value, self.integers)

    def number(self, bits: Any) -> Any:
        return self.builder.bitcast(bits, self.kind)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    def polynomial(self, coefficients: list[float], x: Any) -> Any:
        """Horner's rule on the even and the odd terms apart, which halves the chain of latencies."""
        square, halves = self.builder.fmul(x, x), []
        for terms in (coefficients[1::2], coefficients[::2]):
            value = self.constant(terms[-1])
            for term in reversed(terms[:-1]):
                value = self.multiply_add(value, square, self.constant(term))
            halves.append(value)
        return self.multiply_add(halves[0], x, halves[1])


@cache
def _power_of_two_series(degree: int) -> list[float]:
    """2^f on [-1/2, 1/2]: Taylor's series, economised on Chebyshev polynomials, and exactly 1 at 0."""
    taylor = np.polynomial.Polynomial([math.log(2) ** i / math.factorial(i) for i in range(1, 20)])
    economised = taylor.convert(domain=[-0.5, 0.5], kind=np.polynomial.Chebyshev).cutdeg(degree - 1)
    return [1.0, *economised.convert(kind=np.polynomial.Polynomial).coef]


def _exp(builder: Any, x: Any) -> Any:
    lanes = _Lanes(builder, x)
    # Adding this constant rounds to a whole number, which is left in the low bits.
    rounder = lanes.constant(1.5 * 2.0**lanes.format.nmant)
    bits_per_nat = lanes.constant(1 / math.log(2))
    rounded = lanes.multiply_add(x, bits_per_nat, rounder)
    fraction = lanes.multiply_add(x, bits_per_nat, builder.fsub(rounder, rounded))
    power = lanes.polynomial(_power_of_two_series(9 if lanes.format.bits == 64 else 5), fraction)
    return lanes.number(builder.add(lanes.bits(power), builder.shl(lanes.bits(rounded), lanes.mantissa)))


def _log(builder: Any, x: Any) -> Any:
    lanes = _Lanes(builder, x)
    # x = m 2^e with m within a factor of sqrt(2) from 1, and log m = 2 artanh((m - 1) / (m + 1)).
    e = builder.lshr(builder.sub(lanes.bits(x), lanes.bits(lanes.constant(0.5**0.5))), lanes.mantissa)
    m = lanes.number(builder.sub(lanes.bits(x), builder.shl(e, lanes.mantissa)))
    unit_spaced = lanes.constant(2.0**lanes.format.nmant)
    exponent = builder.fsub(lanes.number(builder.or_(e, lanes.bits(unit_spaced))), unit_spaced)
    s = builder.fdiv(builder.fsub(m, lanes.constant(1)), builder.fadd(m, lanes.constant(1)))
    series = [2 / (2 * i + 1) for i in range(10 if lanes.format.bits == 64 else 5)]
    log_m = builder.fmul(s, lanes.polynomial(series, builder.fmul(s, s)))
    return lanes.multiply_add(exponent, lanes.constant(math.log(2)), log_m)


def _choose(builder: Any, x: Any, limit: Any, above: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, limit), above, otherwise)


def _finite(builder: Any, x: Any) -> Any:
    lanes = _Lanes(builder, x)
    lowest = lanes.constant(lanes.format.min / 4)
    return _choose(builder, x, lowest, x, lowest)


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    """For results in the normal range; the caller discards the others."""
    return x(x), elementwise(_exp)


@intrinsic
def log(typing: Any, x: Any) -> Any:
    """For x of at least 1."""
    return x(x), elementwise(_log)


@intrinsic
def finite(typing: Any, x: Any) -> Any:
    """x, with a very low number in place of minus infinity and NaN."""
    return x(x), elementwise(_finite)


@intrinsic
def choose(typing: Any, x: Any, limit: Any, above: Any, otherwise: Any) -> Any:
    """`above` where x > limit, else `otherwise`."""
    return broadcast([x, limit, above, otherwise])(x, limit, above, otherwise), elementwise(_choose)


@intrinsic
def any_above(typing: Any, x: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits, mask = limit.cells(builder, args[1])[0], ir.IntType(x.vector.count)
        found = cgutils.false_bit
        for value, bound in zip(x.cells(builder, args[0])[0], limits, strict=True):
            lanes = builder.bitcast(builder.fcmp_ordered(">", value, bound), mask)
            found = builder.or_(found, builder.icmp_unsigned("!=", lanes, mask(0)))
        return found

    return types.boolean(x, limit), emit
