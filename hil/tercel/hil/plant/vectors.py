"""Vectors and scalar-first quaternions as tuples, which compiled code keeps in registers."""

from typing import Any

from tercel.hil.kernels import kernel

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
Wrench = tuple[Vector, Vector]
"""A force in N and a torque in N m about the centre of mass, both in the body frame."""

ZERO = (0.0, 0.0, 0.0)

_INT32_MAX = 2.0**31 - 1


@kernel
def vector(array: Any) -> Vector:
    return array[0], array[1], array[2]


@kernel
def quaternion(array: Any) -> Quaternion:
    return array[0], array[1], array[2], array[3]


@kernel
def store(array: Any, values: tuple[float, ...]) -> None:
    for i in range(len(values)):
        array[i] = values[i]


@kernel
def store_fixed(array: Any, values: tuple[float, ...], one: float) -> None:
    """Rounds to a Q format in which 1.0 is `one`, and clips to 32 bits as a sensor would."""
    for i in range(len(values)):
        scaled = values[i] * one
        scaled += 0.5 if scaled > 0 else -0.5
        # A NaN fails the first comparison, and so becomes the lower limit.
        scaled = scaled if scaled > -_INT32_MAX else -_INT32_MAX
        array[i] = scaled if scaled < _INT32_MAX else _INT32_MAX


@kernel
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def scale(k: float, a: Vector) -> Vector:
    return k * a[0], k * a[1], k * a[2]


@kernel
def add_scaled(a: Vector, k: float, b: Vector) -> Vector:
    """a + k b"""
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]


@kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def times(a: Vector, b: Vector) -> Vector:
    """Element by element."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def conjugate(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@kernel
def from_fixed(array: Any, lsb: float) -> Quaternion:
    """A quaternion that is stored in a Q format."""
    w, x, y, z = quaternion(array)
    return w * lsb, x * lsb, y * lsb, z * lsb


@kernel
def is_rotation(q: Quaternion) -> bool:
    return abs((q[0] * q[0] + q[1] * q[1]) + (q[2] * q[2] + q[3] * q[3]) - 1) < 0.01


@kernel
def multiply(p: Quaternion, q: Quaternion) -> Quaternion:
    """The Hamilton product."""
    return (
        (p[0] * q[0] - p[1] * q[1]) - (p[2] * q[2] + p[3] * q[3]),
        (p[0] * q[1] + p[1] * q[0]) + (p[2] * q[3] - p[3] * q[2]),
        (p[0] * q[2] - p[1] * q[3]) + (p[2] * q[0] + p[3] * q[1]),
        (p[0] * q[3] + p[1] * q[2]) - (p[2] * q[1] - p[3] * q[0]),
    )


@kernel
def rotate(q: Quaternion, v: Vector) -> Vector:
    """From body to world, for an attitude q."""
    axis = q[1], q[2], q[3]
    twice = scale(2.0, cross(axis, v))
    return add(add_scaled(v, q[0], twice), cross(axis, twice))


@kernel
def turn(q: Quaternion, angle: Vector) -> Quaternion:
    """q after a small rotation vector in the body frame. Series replace the sine and cosine."""
    squared = dot(angle, angle)
    # One Newton step towards 1 / |q|, which keeps rounding from changing the length.
    normalise = 1.5 - 0.5 * ((q[0] * q[0] + q[1] * q[1]) + (q[2] * q[2] + q[3] * q[3]))
    sine = normalise * (0.5 - squared * (1 / 48))  # sin(|angle| / 2) / |angle|
    cosine = normalise * (1 - squared * (1 / 8 - squared * (1 / 384)))  # cos(|angle| / 2)
    return multiply(q, (cosine, sine * angle[0], sine * angle[1], sine * angle[2]))
