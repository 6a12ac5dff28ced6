"""Whether each sensor's axes are the vehicle's, from three turns by hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from tercel.doctor.powerup.parts import check_second_imu
from tercel.doctor.powerup.session import TIMEOUT_S, Check, Session, verdict
from tercel.link.hardware import Hardware

_TURNS = {
    "Roll": "Lower the vehicle's RIGHT side slowly, until it stands almost on that side.",
    "Pitch": "Raise the vehicle's NOSE slowly, until it points almost straight up.",
    "Yaw": "Keep the vehicle level, and turn it slowly a quarter turn CLOCKWISE, seen from above.",
}
_SENSED = (
    ("right side down", "left side down"),
    ("nose up", "nose down"),
    ("clockwise", "anticlockwise"),
)
_MOUNT = "Set BOARD_MOUNT_R, _P and _Y to how the board is mounted."
_UP = np.array([0.0, 0.0, -1.0])
_TURN = np.radians(60)  # enough to judge a turn by
_LEVEL = np.radians(20)  # the most tilt that counts as level
_AGREEMENT = np.radians(25)  # between two directions that should be the same
_STILL = 0.15  # rad/s, above any gyro's bias
_REST_READINGS = 15
_COMPASS_AGREEMENT_UT = 6.0


class _Turn(NamedTuple):
    before: Hardware
    after: Hardware
    rotation: Rotation
    """The turn as integrated from the gyro."""


def _angle(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    return float(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b))


def _await_rest(session: Session) -> tuple[Hardware, NDArray[np.float64] | None]:
    """The last reading, and the gyro's bias if the vehicle came to rest level."""
    session.owner.tell("Set the vehicle level and keep it still.")
    rates: list[NDArray[np.float64]] = []
    for reading in session.watch():
        resting = (
            _angle(reading.accelerometer, _UP) < _LEVEL and np.linalg.norm(reading.gyro) < _STILL
        )
        rates = [*rates, reading.gyro] if resting else []
        if len(rates) == _REST_READINGS:
            return reading, np.median(rates, axis=0)
    return reading, None


def _await_turn(session: Session, before: Hardware, bias: NDArray[np.float64]) -> _Turn | None:
    clock = session.connection.clock
    rotation = Rotation.identity()
    last = before
    then = clock()
    for reading in session.watch():
        now = clock()
        rotation *= Rotation.from_rotvec(((reading.gyro + last.gyro) / 2 - bias) * (now - then))
        last = reading
        then = now
        # A tilt that the gyro has missed ends the turn too.
        if max(rotation.magnitude(), _angle(reading.accelerometer, _UP) - _LEVEL) >= _TURN:
            return _Turn(before, reading, rotation)
    return None


def _judge(name: str, axis: int, turn: _Turn) -> Check:
    expected = turn.rotation.inv().apply(turn.before.accelerometer)
    if _angle(expected, turn.after.accelerometer) > _AGREEMENT:
        cure = "Try again more gently; if it fails again, do not fly this board."
        return Check(name, "failed", f"the gyro and the accelerometer disagree. {cure}")
    vector = turn.rotation.as_rotvec()
    sensed = int(np.argmax(abs(vector)))
    good = _angle(vector, np.eye(3)[axis]) < _AGREEMENT
    positive, negative = _SENSED[sensed]
    detail = f"the board felt {negative if vector[sensed] < 0 else positive}"
    if not good and sensed == axis and vector[sensed] > 0:
        detail += ", but askew"
    return verdict(name, good, detail, _MOUNT)


def _judge_compass(turns: list[_Turn]) -> Check:
    """One fixed offset must explain every turn: after - offset = R' (before - offset)."""
    backs = [turn.rotation.inv().as_matrix() for turn in turns]
    terms = np.vstack([np.eye(3) - back for back in backs])
    changes = np.hstack(
        [t.after.compass - back @ t.before.compass for t, back in zip(turns, backs, strict=True)]
    )
    offset = np.linalg.lstsq(terms, changes)[0]
    residual = abs(terms @ offset - changes).max()
    strength = np.linalg.norm(turns[0].before.compass - offset)
    good = bool(residual < _COMPASS_AGREEMENT_UT and 15 < strength < 80)
    detail = f"a field of {strength:.0f} uT, which follows the gyro within {residual:.1f} uT"
    return verdict("Compass axes", good, detail, "Try again away from steel and magnets.")


def check_axes(session: Session) -> Iterator[Check]:
    if session.read().parts["imu"].health != "working":
        yield Check("Axes", "skipped", "there is no IMU")
        return
    if not session.owner.confirm("Check the axes? You will turn the vehicle by hand three times."):
        yield Check("Axes", "skipped", "not asked for")
        return
    turns = []
    for axis, (name, instruction) in enumerate(_TURNS.items()):
        before, bias = _await_rest(session)
        if bias is None:
            tilt = np.degrees(_angle(before.accelerometer, _UP))
            yield Check(name, "failed", f"not level and still: {tilt:.0f} deg of tilt. {_MOUNT}")
            return
        session.owner.tell(instruction)
        turn = _await_turn(session, before, bias)
        if turn is None:
            yield Check(name, "failed", f"the board felt no turn in {TIMEOUT_S:g} s")
            return
        turns.append(turn)
        yield _judge(name, axis, turn)
    if turns[-1].after.parts["compass"].health == "working":
        yield _judge_compass(turns)
    # The turns may have shown that the second IMU disagrees with the first.
    reading = session.read()
    if reading.second_imu == "unknown":
        yield check_second_imu(reading)
