"""The printing prelude, run by CPython, against the real `str`."""

import contextlib
import io
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from clef.frontends.python.prelude.arrays import write_array
from clef.frontends.python.prelude.floats import write_float
from clef.frontends.python.prelude.intrinsics import format_scientific, parse_float

FLOATS = [np.float32, np.float64]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def written(function, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return output.getvalue()


def assert_prints_as_numpy(array):
    flat, shape = array.flatten(), np.array(array.shape, np.int64)
    flat.flags.writeable = shape.flags.writeable = False
    assert written(write_array, flat, shape) == str(array)


def powers_of_two(dtype):
    info = np.finfo(dtype)
    return [dtype(2.0**power) for power in range(info.minexp - info.nmant, info.maxexp)]


def around_powers_of_ten(dtype):
    for power in range(-7, 24):
        x = dtype(f"1e{power}")
        yield from (np.nextafter(x, dtype(0)), x, np.nextafter(x, dtype(np.inf)))


@pytest.mark.parametrize("kind", [float, *FLOATS])
@pytest.mark.parametrize("x", [0.0, -0.0, math.nan, -math.nan, math.inf, -math.inf, -0.1, 1e23])
def test_special_scalars(kind, x):
    assert written(write_float, kind(x)) == str(kind(x))


@pytest.mark.parametrize("dtype", FLOATS)
def test_scalars_at_uneven_gaps_and_thresholds(dtype):
    for x in [*powers_of_two(dtype), *around_powers_of_ten(dtype), np.finfo(dtype).max]:
        assert written(write_float, x) == str(x)


@seeded
@given(st.floats() | st.floats().map(np.float64) | st.floats(width=32).map(np.float32))
def test_any_scalar(x):
    assert written(write_float, x) == str(x)


def test_single_precision_is_parsed_with_one_rounding():
    above_a_tie = np.frombuffer(b"1.00000005960464477539062500001e+00\0", np.uint8)
    assert parse_float(above_a_tie, np.float32(0)) == 1 + 2.0**-23
    assert parse_float(above_a_tie, 0.0) == 1 + 2.0**-24


def test_the_longest_text_is_terminated():
    text = format_scientific(-1e-300, 30)
    assert (text.dtype, len(text), text[-1]) == (np.uint8, 48, 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "values",
    [
        [0.0, -0.0],
        [1, 1000],
        [1, 1001],
        [0.1, 100],
        [1 / 3, 100.123456789],
        [0.999999996, 1],
        [1 / 512, 1],
        [0.3, 1.2345678e10],
        [1e-45, 1.234567],
        [9.9999999999e20, 1],
        [math.nan],
        [math.nan, 1],
        [-math.inf, 1],
        [math.inf, -1e-5, math.nan],
    ],
)
def test_float_styles(dtype, values):
    assert_prints_as_numpy(np.array(values, dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_elements_at_uneven_gaps_and_thresholds(dtype):
    for x in [*powers_of_two(np.float32), *around_powers_of_ten(dtype)]:
        for values in ([x], [x, 1.2345678e-10], [x, 1.2345679e-10 / 3]):
            assert_prints_as_numpy(np.array(values, dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_extreme_integers(dtype):
    assert_prints_as_numpy(np.array([np.iinfo(dtype).min, 0, np.iinfo(dtype).max], dtype))


@pytest.mark.parametrize(
    "shape",
    [
        *[(0,), (2, 0), (1000,), (1001,), (3, 40), (6, 200), (7, 200), (600, 2), (11, 10, 12)],
        *[(2, 1, 3, 2), (8, 2, 9, 8), (1,) * 30 + (9,), (1,) * 40 + (1001,)],
    ],
)
@pytest.mark.parametrize("scale", [1, -(10**14), 0.125, 1 / 7, 1e100 / 7])
def test_layout(shape, scale):
    assert_prints_as_numpy(np.arange(math.prod(shape)).reshape(shape) * scale)


def test_hidden_elements_do_not_decide_the_style():
    array = np.ones(2000)
    array[1000] = -1e30
    assert_prints_as_numpy(array)


@seeded
@given(hnp.arrays(st.sampled_from([bool, *INTEGERS, *FLOATS]), hnp.array_shapes(max_side=12)))
def test_any_array(array):
    assert_prints_as_numpy(array)


@seeded
@given(
    st.sampled_from(FLOATS),
    st.lists(st.integers(-999, 999), min_size=1, max_size=40),
    st.sampled_from([1, 3, 8, 10, 1000, 1024, 10**6]),
)
def test_padding_of_moderate_floats(dtype, numerators, denominator):
    assert_prints_as_numpy((np.array(numerators) / denominator).astype(dtype))
