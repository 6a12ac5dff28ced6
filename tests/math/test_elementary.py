"""The error bounds stated in elementary.h, against libm."""

import math

import numpy as np

from tercel.core.native import ffi, lib

TOP = 2**31 - 1


def spread(bits, count=20_000, signed=False, seed=0):
    """Integers of every size up to `bits` bits, with those around each power of two."""
    random = np.random.default_rng(seed)
    sizes = random.integers(0, bits, count)
    values = [
        int(x) >> int(n) for x, n in zip(random.integers(0, 2**bits, count), sizes, strict=True)
    ]
    values += [int(x) for x in random.integers(0, 2**bits, count)]
    values += [2**n + step for n in range(bits) for step in (-1, 0)] + [2**bits - 1]
    return [x * int(random.choice((-1, 1))) for x in values] if signed else values


def test_reciprocal():
    worst = max(abs(lib.tc_reciprocal(2**31 + x) * (2**31 + x) / 2**62 - 1) for x in spread(31))
    assert worst < 4e-9


def test_divide():
    saturations = ffi.new("tc_saturations *")
    for a, b in zip(spread(31, 5000, True), spread(31, 5000, True, seed=1), strict=True):
        saturations.count = 0
        result = lib.tc_divide(a, b, 16, saturations)
        if b and abs(truth := a * 2**16 / b) < TOP - 10:
            assert abs(result - truth) <= 0.5 + 4e-9 * abs(truth)
            assert saturations.count == 0
        elif not b or abs(truth) > TOP + 10:
            assert (abs(result), saturations.count) == (TOP, 1)


def test_a_fraction_is_what_division_gives():
    saturations = ffi.new("tc_saturations *")
    for a, b in zip(spread(31, 2000), spread(31, 2000, seed=1), strict=True):
        for part, whole in ((min(a, b), max(a, b)), (a - 1, a)):
            if 0 <= part < whole:
                assert lib.tc_fraction(part, whole) == lib.tc_divide(part, whole, 30, saturations)


def test_square_root():
    for x in spread(62):
        assert abs(lib.tc_sqrt_wide(x) - math.sqrt(x)) <= 0.5 + 8e-9 * math.sqrt(x)
    assert lib.tc_sqrt_wide(2**64 - 1) == TOP
    assert lib.tc_sqrt(-5, 30) == 0


def test_coarse_root_and_inverse():
    for x in spread(30):
        assert abs(lib.tc_sqrt_coarse(x, 30) / 2**30 - math.sqrt(x / 2**30)) < 4e-6
        if x > 2**10:
            assert abs(lib.tc_inverse(x, 40) - 2**40 / x) < 1 + 4e-9 * 2**40 / x


def test_exponential():
    worst = max(abs(lib.tc_exp_negative(x) / 2**30 - math.exp(-x / 2**24)) for x in spread(31))
    assert worst < 4e-9


def test_sine_and_cosine():
    for angle in spread(31, signed=True):
        result = lib.tc_sincos(angle)
        assert abs(result.sine / 2**30 - math.sin(angle / 2**29)) < 5e-9
        assert abs(result.cosine / 2**30 - math.cos(angle / 2**29)) < 5e-9


def test_arctangent():
    points = [*zip(spread(31, signed=True), spread(31, signed=True, seed=1), strict=True)]
    for y, x in [*points, (-TOP - 1, -TOP - 1), (0, -1), (0, 0)]:
        assert abs(lib.tc_atan2(y, x) / 2**29 - math.atan2(y, x)) < 1e-8
