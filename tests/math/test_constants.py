"""The macros of constants.h give the nearest integer, in expressions that the compiler folds."""

import math
import subprocess
from fractions import Fraction

from tercel.core.native import BUILT, lib
from tercel.core.table import RECORDS

GRAVITY = Fraction("9.80665")
DEGREE = Fraction(math.pi) / 180
PHYSICAL_VALUES = {
    "TC_WHOLE(30, {q})": Fraction(30),
    "TC_RATIO(13, 6, {q})": Fraction(13, 6),
    "TC_PERCENT(15, {q})": Fraction("0.15"),
    "TC_MILLI(2600, {q})": Fraction("2.6"),
    "TC_GRAVITY({q})": GRAVITY,
    "TC_PER_GRAVITY({q})": 1 / GRAVITY,
    "TC_RECIPROCAL(TC_WHOLE(7, 20), 20, {q})": Fraction(1, 7),
    **{f"TC_DEGREES({count}, {{q}})": count * DEGREE for count in (0, 1, 45, 180, 400, 7000)},
}


def test_constants_are_exact_in_every_format_that_holds_them(program):
    lines = ['#include "math/constants.h"']
    for macro, value in PHYSICAL_VALUES.items():
        for q in range(41):
            nearest = math.floor(value * 2**q + Fraction(1, 2))
            if nearest < 2**31:
                expression = macro.format(q=q)
                lines.append(f'_Static_assert({expression} == {nearest}, "{expression}");')
    # With -pedantic-errors, an assertion on anything but an integer constant expression fails.
    options = ["-std=c11", "-pedantic-errors", "-fsyntax-only", f"-I{BUILT / 'firmware'}"]
    result = subprocess.run(
        [program("cc"), *options, "-xc", "-"],
        input="\n".join(lines),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_c_and_the_records_share_their_formats():
    gyro = RECORDS["attitude_input"].fields["gyro"]
    integral = RECORDS["cascade_state"].fields["integral"]
    assert gyro.q == lib.TC_Q_RATE == 25
    assert integral.q == lib.TC_Q_CASCADE_INTEGRAL == 30
