"""The fixed-point network against pyit2fls, a brute-force search and the reference."""

import itertools

import numpy as np
import pyit2fls
import pytest

from tercel.core.fixed import from_fixed, to_fixed
from tercel.core.native import ffi, lib
from tercel.reference import it2_network as reference


def cases(count):
    random = np.random.default_rng(3)
    for index in range(count):
        weights = random.uniform(-1, 1, 9)
        yield random.uniform(-1.3, 1.3, 2), weights.round() * 0.9 if index % 4 == 0 else weights


def fire(inputs):
    firing = ffi.new("tc_it2_firing *")
    lib.tc_it2_fire_two(firing, *to_fixed(inputs, 27))
    return firing


def ends(firing, weights):
    least, greatest = ffi.new("int32_t[9]"), ffi.new("int32_t[9]")
    raw = to_fixed(weights, 26).tolist()
    lib.tc_it2_one_end(least, firing, raw, False)
    lib.tc_it2_one_end(greatest, firing, raw, True)
    return [lib.tc_it2_output(raw, basis) / 2**26 for basis in (least, greatest)]


def strengths(firing):
    return from_fixed([list(firing.lower), list(firing.upper)], 28)


def test_firing_matches_pyit2fls_sets():
    for inputs, _ in cases(50):
        grades = [
            [
                function(
                    np.clip(inputs, -1.2, 1.2),
                    [[c - 0.2, c + 0.2, 0.6, 1] for c in (-1, 0, 1)][index],
                )
                for index in range(3)
            ]
            for function in (pyit2fls.gauss_uncert_mean_lmf, pyit2fls.gauss_uncert_mean_umf)
        ]
        expected = [np.outer(*np.transpose(side)).ravel() for side in grades]
        np.testing.assert_allclose(strengths(fire(inputs)), expected, atol=8e-5)


def test_type_one_firing_matches_pyit2fls_sets():
    firing = ffi.new("tc_it2_firing *")
    for inputs, _ in cases(50):
        lib.tc_it2_fire_type_one(firing, *to_fixed(inputs, 27))
        grades = [pyit2fls.gaussian_mf(np.clip(inputs, -1.2, 1.2), [c, 0.6, 1]) for c in (-1, 0, 1)]
        expected = np.outer(*np.transpose(grades)).ravel()
        np.testing.assert_allclose(strengths(firing), [expected, expected], atol=8e-5)


def test_type_reductions_match_pyit2fls():
    for inputs, weights in cases(300):
        firing = fire(inputs)
        intervals = np.column_stack([weights, weights, *strengths(firing)])
        assert ends(firing, weights) == pytest.approx(pyit2fls.EIASC_algorithm(intervals), abs=1e-7)
        basis = ffi.new("int32_t[9]")
        lib.tc_it2_nie_tan(basis, firing)
        assert from_fixed(list(basis), 28) @ weights == pytest.approx(
            pyit2fls.NT_algorithm(intervals), abs=1e-7
        )


def test_karnik_mendel_is_the_extreme_of_all_512_corners():
    corners = np.array(list(itertools.product((False, True), repeat=9)))
    for inputs, weights in cases(1000):
        firing = fire(inputs)
        lower, upper = strengths(firing)
        chosen = np.where(corners, upper, lower)
        outputs = chosen @ weights / chosen.sum(axis=1)
        extremes = [outputs.min(), outputs.max()]
        assert ends(firing, weights) == pytest.approx(extremes, abs=1e-7)
        assert np.array(reference.karnik_mendel(lower, upper, weights)) @ weights == pytest.approx(
            extremes
        )


def test_gradient_steps_match_the_reference_and_learn_a_function():
    random = np.random.default_rng(4)
    weights = ffi.new("int32_t[9]", to_fixed(random.uniform(-0.1, 0.1, 9), 26).tolist())
    basis = ffi.new("int32_t[9]")
    errors = []
    for inputs in random.uniform(-1, 1, (400, 2)):
        before = from_fixed(list(weights), 26)
        gradient = reference.nie_tan(*reference.firing(inputs))
        lib.tc_it2_nie_tan(basis, fire(inputs))
        output = lib.tc_it2_output(weights, basis) / 2**26
        assert output == pytest.approx(before @ gradient, abs=2e-4)

        error = 0.3 * (inputs[0] - inputs[1]) - output
        lib.tc_it2_learn(weights, basis, round(0.5 * error * 2**30))
        expected = before + 0.5 * error * gradient
        np.testing.assert_allclose(from_fixed(list(weights), 26), expected, atol=2e-4)
        errors.append(abs(error))
    assert np.mean(errors[-100:]) < 0.5 * np.mean(errors[:10])
