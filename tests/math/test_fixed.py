"""Q arithmetic against Python's exact integers and fractions."""

import math
import struct
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercel.core.native import ffi, lib

TOP = 2**31 - 1
int32 = st.integers(-TOP - 1, TOP)
real32 = st.floats(width=32, allow_nan=False, allow_infinity=False, allow_subnormal=False)


def bits(value):
    return struct.unpack("I", struct.pack("f", value))[0]


def exact(real):
    return Fraction(real.mantissa) * Fraction(2) ** real.exponent


def counted(function, *arguments):
    saturations = ffi.new("tc_saturations *")
    return function(*arguments, saturations), saturations.count


def saturated(value):
    return (value, 0) if -TOP - 1 <= value <= TOP else (TOP if value > 0 else -TOP, 1)


@given(int32, int32, st.integers(0, 62))
def test_products_round_to_nearest_and_count_saturation(a, b, shift):
    nearest = math.floor(Fraction(a * b, 2**shift) + Fraction(1, 2))
    assert counted(lib.tc_multiply, a, b, shift) == saturated(nearest)
    assert lib.tc_narrow_clip(a * b, shift, 1000) == max(-1000, min(1000, nearest))


@given(int32, int32)
def test_sums_saturate_instead_of_wrapping(a, b):
    assert counted(lib.tc_add, a, b) == saturated(a + b)
    assert counted(lib.tc_subtract, a, b) == saturated(a - b)


@given(int32, int32, st.integers(0, TOP))
def test_a_lag_stays_between_its_state_and_its_input(state, target, share):
    assert min(state, target) <= lib.tc_lag(state, target, share) <= max(state, target)


@given(st.floats(2**-29, 2**60, width=32))
def test_logarithm_and_exponential_keep_their_bound(x):
    logarithm = lib.tc_real_log(lib.tc_real_from_real32(bits(x)))
    assert abs(logarithm / 2**24 - np.log(x)) < 2e-7
    back = lib.tc_real_exp(logarithm)
    assert abs(float(exact(back)) / np.exp(logarithm / 2**24) - 1) < 2e-7
    assert lib.tc_real32_from_real(back) == bits(np.float32(float(exact(back))))


@given(real32, real32)
def test_real_arithmetic_keeps_its_bound(a, b):
    x, y = lib.tc_real_from_real32(bits(a)), lib.tc_real_from_real32(bits(b))
    cases = [
        (lib.tc_real_add(x, y), Fraction(a) + Fraction(b)),
        (lib.tc_real_multiply(x, y), Fraction(a) * Fraction(b)),
    ]
    if b:
        cases.append((lib.tc_real_divide(x, y), Fraction(a) / Fraction(b)))
    for result, truth in cases:
        assert abs(exact(result) - truth) <= abs(truth) * Fraction(8e-9)
    assert lib.tc_real_less(x, y) == (a < b)
    assert (lib.tc_real32_rank(bits(a)) < lib.tc_real32_rank(bits(b))) == (a < b)
    assert exact(x) == Fraction(a)


@given(int32, st.integers(0, 40))
def test_packing_a_float_matches_the_processor(value, q):
    assert lib.tc_real32_from_fixed(value, q) == bits(np.float32(value / 2**q))


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 128.0, -1e30])
def test_a_float_outside_the_format_is_refused(value):
    assert not lib.tc_real32_to_fixed(bits(value), 24, ffi.new("int32_t *"))
