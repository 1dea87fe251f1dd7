"""NumPy's elementwise functions on complex numbers, as arithmetic on their parts.

None branches, so all can run in lanes. Where an operand is a constant, the choices fold.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clef.frontends.python.values import Pair
from clef.hypergraph.builder import Builder
from clef.hypergraph.graph import Wire

# Below this, NumPy and CPython raise to a whole power by multiplying.
_LARGEST_WHOLE_POWER = 100


@dataclass(frozen=True)
class _Real:
    """A float wire, with operators."""

    builder: Builder
    wire: Wire

    def apply(self, name: str, *others: "_Real | float") -> "_Real":
        return _Real(self.builder, self.builder.scalar(name, self.wire, *map(_bare, others)))

    def test(self, predicate: str, other: "_Real | float") -> Wire:
        return self.builder.compare(predicate, self.wire, _bare(other))

    def unless(self, condition: Wire, other: "_Real | float") -> "_Real":
        return _Real(self.builder, self.builder.select(condition, _bare(other), self.wire))

    def constant(self, value: float) -> "_Real":
        return _Real(self.builder, self.builder.constant(value, self.wire.type))

    def __add__(self, other: "_Real | float") -> "_Real":
        return self.apply("addf", other)

    def __sub__(self, other: "_Real | float") -> "_Real":
        return self.apply("subf", other)

    def __mul__(self, other: "_Real | float") -> "_Real":
        return self.apply("mulf", other)

    def __truediv__(self, other: "_Real | float") -> "_Real":
        return self.apply("divf", other)

    def __neg__(self) -> "_Real":
        return self.apply("negf")

    def __abs__(self) -> "_Real":
        return self.apply("absf")


type _Complex = tuple[_Real, _Real]


def _bare(value: _Real | float) -> Wire | float:
    return value.wire if isinstance(value, _Real) else value


def _unless(z: _Complex, condition: Wire, other: _Complex | tuple[float, float]) -> _Complex:
    return z[0].unless(condition, other[0]), z[1].unless(condition, other[1])


def _one(z: _Complex) -> _Complex:
    return z[0].constant(1), z[0].constant(0)


def _is_zero(z: _Complex) -> Wire:
    return z[0].builder.all_of(z[0].test("oeq", 0), z[1].test("oeq", 0))


def _multiply(z: _Complex, w: _Complex) -> _Complex:
    (a, b), (c, d) = z, w
    return a * c - b * d, a * d + b * c


def _fused_multiply(z: _Complex, w: _Complex) -> _Complex:
    (a, b), (c, d) = z, w
    return a.apply("fma", c, -(b * d)), a.apply("fma", d, b * c)


def _quotient(z: _Complex, w: _Complex) -> tuple[_Complex, _Real]:
    """Smith's numerator and denominator, in which no square can overflow."""
    tall = abs(w[0]).test("olt", abs(w[1]))
    (a, b), (c, d) = (_unless(each, tall, (each[1], -each[0])) for each in (z, w))
    ratio = (d / c).unless(_is_zero(w), 0)
    return (a + b * ratio, b - a * ratio), c + d * ratio


def _divide(z: _Complex, w: _Complex) -> _Complex:
    (x, y), below = _quotient(z, w)
    scale = below.constant(1) / below
    return x * scale, y * scale


def _divide_exactly(z: _Complex, w: _Complex) -> _Complex:
    (x, y), below = _quotient(z, w)
    return x / below, y / below


def _sizes(z: _Complex) -> _Complex:
    """The larger and the smaller of the parts' magnitudes."""
    x, y = abs(z[0]), abs(z[1])
    return _unless((x, y), x.test("olt", y), (y, x))


def _modulus(z: _Complex) -> _Real:
    return z[0].apply("hypot", z[1])


def _scaled_modulus(z: _Complex) -> _Real:
    large, small = _sizes(z)
    ratio = (small / large).unless(small.test("oeq", 0), 0)
    size = ratio.apply("fma", ratio, 1).apply("sqrt") * large
    return size.unless(_is_infinite(z), math.inf)


def _is_infinite(z: _Complex) -> Wire:
    return z[0].builder.any_of(*(abs(part).test("oeq", math.inf) for part in z))


def _times(factor: _Real, size: _Real) -> _Real:
    """A product that is zero with its first factor, even if the second has overflowed."""
    return factor * size.unless(factor.test("oeq", 0), size.constant(1).apply("copysign", size))


def _exp(z: _Complex) -> _Complex:
    size = z[0].apply("exp")
    return z[1].apply("cos") * size, _times(z[1].apply("sin"), size)


def _log(z: _Complex) -> _Complex:
    size, (large, small) = _modulus(z), _sizes(z)
    # Near the unit circle, rounding the modulus would lose the whole logarithm.
    near = size.builder.all_of(size.test("ogt", 0.71), size.test("olt", 1.73))
    careful = ((large - 1) * (large + 1) + small * small).apply("log1p") * 0.5
    return size.apply("log").unless(near, careful), z[1].apply("atan2", z[0])


def _log_to(base: float) -> Callable[[_Complex], _Complex]:
    def logarithm(z: _Complex) -> _Complex:
        x, y = _log(z)
        return x / math.log(base), y / math.log(base)

    return logarithm


def _sqrt(z: _Complex) -> _Complex:
    x, y = z
    # Scaled by a power of 4, the sum below neither overflows nor underflows.
    scale = x.constant(2.0**27).unless(_sizes(z)[0].test("ogt", 1), 0.5)
    a, b = abs(x) * (scale * scale), y * (scale * scale)
    large = ((a + _modulus((a, b))) * 0.5).apply("sqrt") / scale
    small = (abs(y) / (large * 2)).unless(large.test("oeq", 0), 0)
    real, imaginary = _unless((large, small), x.test("olt", 0), (small, large))
    root = real, imaginary.apply("copysign", y)
    return _unless(root, abs(y).test("oeq", math.inf), (x.constant(math.inf), y))


def _sinh(z: _Complex) -> _Complex:
    x, y = z
    return x.apply("sinh") * y.apply("cos"), _times(y.apply("sin"), x.apply("cosh"))


def _cosh(z: _Complex) -> _Complex:
    x, y = z
    return x.apply("cosh") * y.apply("cos"), _times(y.apply("sin"), x.apply("sinh"))


def _tanh(z: _Complex) -> _Complex:
    real, slope = z[0].apply("tanh"), z[1].apply("tan")
    secant = real.constant(1) / z[0].apply("cosh")
    below = (real * slope) * (real * slope) + 1
    return real * (slope * slope + 1) / below, slope / below * secant * secant


def _arcsinh(z: _Complex) -> _Complex:
    """These are Kahan's forms, in which the sign of a zero picks the side of a cut."""
    x, y = z
    (a, b), (c, d) = _sqrt((y + 1, -x)), _sqrt((y.constant(1) - y, x))
    return (a * d - c * b).apply("asinh"), y.apply("atan2", a * c - b * d)


def _arccos(z: _Complex) -> _Complex:
    x, y = z
    (a, b), (c, d) = _sqrt((x.constant(1) - x, -y)), _sqrt((x + 1, y))
    return a.apply("atan2", c) * 2, (c * b - d * a).apply("asinh")


def _arccosh(z: _Complex) -> _Complex:
    angle, size = _arccos(z)
    return abs(size), angle.apply("copysign", z[1])


def _arctanh(z: _Complex) -> _Complex:
    x, y = abs(z[0]), z[1]
    gap = x.constant(1) - x
    real = (x * 4 / (gap * gap + y * y)).apply("log1p") * 0.25
    # Beside the pole, the square of y would underflow.
    beside = x.builder.all_of(gap.test("oeq", 0), abs(y).test("olt", 1e-17))
    real = real.unless(beside, (x.constant(math.log(2)) - abs(y).apply("log")) * 0.5)
    return real.apply("copysign", z[0]), (y * 2).apply("atan2", gap * (x + 1) - y * y) * 0.5


def _circular(hyperbolic: Callable[[_Complex], _Complex]) -> Callable[[_Complex], _Complex]:
    """From f, the function -i f(iz)."""

    def function(z: _Complex) -> _Complex:
        x, y = hyperbolic((-z[1], z[0]))
        return y, -x

    return function


def _whole_power(z: _Complex, exponent: _Real) -> _Complex:
    builder, left = exponent.builder, abs(exponent)
    result, started = _one(z), left.test("olt", 0)
    for _ in range(_LARGEST_WHOLE_POWER.bit_length()):
        half = (left * 0.5).apply("floor")
        odd = left.test("une", half * 2)
        result = _unless(result, odd, _unless(z, started, _multiply(result, z)))
        z, left, started = _multiply(z, z), half, builder.any_of(started, odd)
    return _unless(result, exponent.test("olt", 0), _divide(_one(z), result))


def _power(z: _Complex, w: _Complex) -> _Complex:
    builder, (c, d) = z[0].builder, w
    whole = builder.all_of(
        d.test("oeq", 0), c.test("oeq", c.apply("floor")), abs(c).test("olt", _LARGEST_WHOLE_POWER)
    )
    result = _unless(_exp(_multiply(w, _log(z))), whole, _whole_power(z, c))
    if builder.constants.get(builder.all_of(whole, c.test("oge", 0))):
        return result
    of_zero = c.constant(math.nan).unless(c.test("ogt", 0), 0)
    vanishes = builder.all_of(_is_zero(z), builder.negate(_is_zero(w)))
    return _unless(result, vanishes, (of_zero, of_zero))


def _sign(z: _Complex) -> _Complex:
    size = _modulus(z)
    return _unless((z[0] / size, z[1] / size), _is_zero(z), (0, 0))


def _on_wires(function: Callable[..., _Complex | _Real | Wire]) -> Callable[..., Wire]:
    def kernel(builder: Builder, _: str, *operands: Pair) -> Wire:
        result = function(*((_Real(builder, z.real), _Real(builder, z.imag)) for z in operands))
        if isinstance(result, tuple):
            return Pair(result[0].wire, result[1].wire)
        return result.wire if isinstance(result, _Real) else result

    return kernel


_FUNCTIONS: dict[np.ufunc, Callable[..., _Complex | _Real | Wire]] = {
    np.add: lambda z, w: (z[0] + w[0], z[1] + w[1]),
    np.subtract: lambda z, w: (z[0] - w[0], z[1] - w[1]),
    np.multiply: _multiply,
    np.divide: _divide,
    np.power: _power,
    np.negative: lambda z: (-z[0], -z[1]),
    np.positive: lambda z: z,
    np.conjugate: lambda z: (z[0], -z[1]),
    np.absolute: _modulus,
    np.sign: _sign,
    np.square: lambda z: _multiply(z, z),
    np.reciprocal: lambda z: _divide(_one(z), z),
    np.rint: lambda z: (z[0].apply("roundeven"), z[1].apply("roundeven")),
    np.sqrt: _sqrt,
    np.exp: _exp,
    np.log: _log,
    np.log2: _log_to(2),
    np.log10: _log_to(10),
    np.sinh: _sinh,
    np.cosh: _cosh,
    np.tanh: _tanh,
    np.sin: _circular(_sinh),
    np.cos: lambda z: _cosh((-z[1], z[0])),
    np.tan: _circular(_tanh),
    np.arcsinh: _arcsinh,
    np.arccosh: _arccosh,
    np.arctanh: _arctanh,
    np.arcsin: _circular(_arcsinh),
    np.arccos: _arccos,
    np.arctan: _circular(_arctanh),
    np.equal: lambda z, w: z[0].builder.all_of(z[0].test("oeq", w[0]), z[1].test("oeq", w[1])),
    np.not_equal: lambda z, w: z[0].builder.any_of(z[0].test("une", w[0]), z[1].test("une", w[1])),
    np.isnan: lambda z: z[0].builder.any_of(*(part.test("une", part) for part in z)),
    np.isinf: _is_infinite,
    np.isfinite: lambda z: z[0].builder.all_of(*(abs(part).test("olt", math.inf) for part in z)),
}

# They are called as those of `ufuncs.py` are. Each kind of operand rounds as it does in Python,
# where NumPy's loops over arrays fuse their products: an iteration soon shows the last bit.
ON_SCALARS = {ufunc: _on_wires(function) for ufunc, function in _FUNCTIONS.items()}
ON_ARRAYS = ON_SCALARS | {
    np.multiply: _on_wires(_fused_multiply),
    np.square: _on_wires(lambda z: _fused_multiply(z, z)),
    np.absolute: _on_wires(_scaled_modulus),
}
ON_PYTHONS = ON_SCALARS | {np.divide: _on_wires(_divide_exactly)}
