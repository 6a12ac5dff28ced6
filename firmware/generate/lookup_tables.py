"""Look-up tables for firmware/math and the fuzzy network."""

import math

from generate.c_text import header, source


def _fixed(values: list[float], q: int) -> list[int]:
    return [round(value * 2**q) for value in values]


def _type_two_grades(x: float) -> list[float]:
    """Lower, then upper grades in Gaussians of width 0.6 with means within 0.2 of -1, 0 and 1."""
    distances = [max(abs(x - centre) + shift, 0) for shift in (0.2, -0.2) for centre in (-1, 0, 1)]
    return [math.exp(-(distance**2) / (2 * 0.6**2)) for distance in distances]


TABLES = {
    "inverse_root_seed": (
        "uint16_t",
        "1 / sqrt(x) in Q15, at the middle of 384 steps of x in [0.25, 1)",
        _fixed([math.sqrt(512 / (128.5 + step)) for step in range(384)], 15),
    ),
    "root_table": (
        "int32_t",
        "sqrt(x) in Q30, at 193 points of x in [0.25, 1]",
        _fixed([math.sqrt(step / 256) for step in range(64, 257)], 30),
    ),
    "sine_table": (
        "int32_t",
        "sin(x) in Q30, at 65 points of x in [0, pi / 2]",
        _fixed([math.sin(step * math.pi / 128) for step in range(65)], 30),
    ),
    "arctangent_table": (
        "int32_t",
        "atan(x) in Q29, at 33 points of x in [0, 1]",
        _fixed([math.atan(step / 32) for step in range(33)], 29),
    ),
    "it2_grade_table": (
        "uint16_t",
        "six membership grades in Q15, at 309 points of x in steps of 1 / 128 about 0",
        _fixed([grade for step in range(-154, 155) for grade in _type_two_grades(step / 128)], 15),
    ),
    "consensus_gaussian_table": (
        "uint16_t",
        "exp(-x^2 / (2 0.7^2)) in Q15, at 194 points of x in steps of 1 / 64",
        _fixed([math.exp(-((step / 64) ** 2) / (2 * 0.7**2)) for step in range(194)], 15),
    ),
    "power_table": (
        "int32_t",
        "2^-x in Q30, at 64 steps of x in [0, 1)",
        _fixed([2 ** (-step / 64) for step in range(64)], 30),
    ),
}


def files() -> dict[str, str]:
    declarations = []
    definitions = []
    for name, (c_type, meaning, values) in TABLES.items():
        declaration = f"const {c_type} tc_{name}[{len(values)}]"
        declarations.append(f"extern {declaration}; /* {meaning} */")
        definitions.append(f"{declaration} = {{{', '.join(map(str, values))}}};")
    return header("lookup", declarations) | source("lookup", definitions)
