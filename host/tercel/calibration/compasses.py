"""Calibrates the board's compass and the one in a GPS puck, from one tumble."""

import warnings
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import islice
from typing import Any

import numpy as np
from pygeomag import GeoMag, decimal_year_from_date

from tercel.calibration import fits
from tercel.calibration.fits import CalibrationError, Fit, Floats
from tercel.calibration.mounting import Tumble, UncertainMountingError, dips, fit_mounting
from tercel.core.errors import TercelError
from tercel.doctor.powerup.session import Session
from tercel.link.commands import request_message
from tercel.link.hardware import Hardware
from tercel.params import vehicle

Place = tuple[float, float]
"""Latitude and longitude, in degrees."""

_ENOUGH_COVERAGE = 0.85
_READINGS_BETWEEN_LOOKS = 10
_READINGS_BETWEEN_FITS = 150
_MOUNTING_S = 15.0
"""A brisk tumble covers the sphere sooner, but can leave the mounting 10 degrees off."""
_FIX_3D = 3
_MAX_DIP_ERROR_DEG = 25
_INSTEAD = "To fly without it, calibrate `board-compass`."


def calibrate_compasses(
    session: Session, readings: Iterator[Hardware], place: Place | None, board_only: bool
) -> Fit:
    """Fits every compass that answers. The external one must succeed, as it is the one to fly."""
    first = session.read()
    external = first.external_part.health == "working" and not board_only
    health = first.parts["compass"].health
    if health != "working" and not external:
        raise TercelError(f"The compass is {health}. Run `tercel doctor PORT --board`.")
    if external:
        readings = _while_it_answers(readings)
    began = session.connection.clock()
    taken = _tumble(session, readings, external)
    earth = _earths_field(place or _gps_place(session))
    if external:
        fit = _fit_when_certain(session, readings, taken, began, earth)
    else:
        fit = fits.fit_compass(_column(taken, "compass"))
        if board_only:
            fit = Fit(fit.parameters | {"CAL_XMAG_FIELD": 0.0}, fit.summary)
    if earth is None:
        note = "no GPS fix, so the declination is as it was: give --place, or set EST_DECLINATION"
        return Fit(fit.parameters, f"{fit.summary}; {note}")
    return Fit(
        fit.parameters | {"EST_DECLINATION": float(np.radians(earth.d))},
        f"{fit.summary}; declination {earth.d:.1f} degrees east",
    )


def _column(readings: list[Hardware], name: str) -> Floats:
    return np.array([getattr(reading, name) for reading in readings])


def _while_it_answers(readings: Iterator[Hardware]) -> Iterator[Hardware]:
    for reading in readings:
        if reading.external_part.health != "working":
            raise CalibrationError(f"The external compass dropped out. Check its cable. {_INSTEAD}")
        yield reading


def _tumble(session: Session, readings: Iterator[Hardware], external: bool) -> list[Hardware]:
    session.owner.tell("Away from steel, turn the vehicle slowly through every attitude.")
    taken: list[Hardware] = []
    began = session.connection.clock()
    reported = 0.0
    coverage = 0.0
    for reading in readings:
        taken.append(reading)
        if len(taken) % _READINGS_BETWEEN_LOOKS:
            continue
        fields = _column(taken, "external_compass" if external else "compass")
        coverage = fits.compass_coverage(fields) / _ENOUGH_COVERAGE
        if external:
            coverage = min(coverage, (session.connection.clock() - began) / _MOUNTING_S)
        if coverage >= 1:
            return taken
        if coverage >= reported + 0.2:
            reported = coverage
            session.owner.tell(f"{coverage:.0%} done. Keep turning.")
    raise CalibrationError(
        f"Time ran out with the compass {coverage:.0%} done. Try again, and give the vehicle a "
        "full turn on each of its six sides."
    )


def _imu_during(session: Session, readings: list[Hardware], seconds: float) -> Tumble:
    held = vehicle.get(session.connection, _names("CAL_GYRO_OFF", "CAL_ACC_OFF", "CAL_ACC_GAIN"))
    bias, offset, gain = np.reshape([value.number for value in held.values()], (3, 3))
    forces = (_column(readings, "accelerometer") - offset) * gain
    return Tumble(_column(readings, "gyro") - bias, forces, seconds)


def _names(*families: str) -> list[str]:
    return [f"{family}_{axis}" for family in families for axis in "XYZ"]


def _without_iron(fields: Floats, parameters: Mapping[str, float], prefix: str) -> Floats:
    names = _names(f"{prefix}_OFF", f"{prefix}_GAIN", f"{prefix}_SKEW")
    return fits.without_iron(fields, np.array([parameters[name] for name in names]))


def _fit_when_certain(
    session: Session, readings: Iterator[Hardware], taken: list[Hardware], began: float, earth: Any
) -> Fit:
    """Takes further readings for as long as the mounting is in doubt."""
    while True:
        tumble = _imu_during(session, taken, session.connection.clock() - began)
        board, board_dip = _fit_spare(taken, tumble)
        try:
            external = _fit_external(taken, tumble, board_dip if earth is None else earth.i)
        except CalibrationError as error:
            more = []
            if isinstance(error, UncertainMountingError):
                session.owner.tell("Keep turning, about other axes too.")
                more = list(islice(readings, _READINGS_BETWEEN_FITS))
            if not more:
                raise CalibrationError(f"{error} {_INSTEAD}") from error
            taken = taken + more
        else:
            summary = f"external, {external.summary}; the board's, {board.summary}"
            return Fit(external.parameters | board.parameters, summary)


def _fit_spare(readings: list[Hardware], tumble: Tumble) -> tuple[Fit, float | None]:
    """The board's compass and the dip that it saw, in degrees. It may lie too near steel to fit."""
    if any(reading.parts["compass"].health != "working" for reading in readings):
        return Fit({}, "no answer"), None
    fields = _column(readings, "compass")
    try:
        fit = fits.fit_compass(fields)
    except CalibrationError as error:
        cause = str(error).partition(". ")[0]
        return Fit({"CAL_MAG_FIELD": 0.0}, f"unfit as a spare ({cause})"), None
    seen = dips(tumble.forces, _without_iron(fields, fit.parameters, "CAL_MAG"))
    return fit, float(np.degrees(np.median(seen)))


def _fit_external(readings: list[Hardware], tumble: Tumble, expected_dip: float | None) -> Fit:
    fields = _column(readings, "external_compass")
    fit = fits.fit_compass(fields, "CAL_XMAG")
    mounting = fit_mounting(tumble, _without_iron(fields, fit.parameters, "CAL_XMAG"))
    # A chip with one axis reversed fits just as well, but then the field points the other way.
    dip = np.degrees(mounting.dip)
    if expected_dip is not None and abs(dip - expected_dip) > _MAX_DIP_ERROR_DEG:
        raise CalibrationError(
            f"The external compass sees the field dip by {dip:.0f} degrees, not "
            f"{expected_dip:.0f}. Try again outdoors, with a GPS fix or --place; if it fails "
            "again, its axes are not what Tercel expects."
        )
    with warnings.catch_warnings(action="ignore"):  # On its nose, any roll will do.
        angles = mounting.rotation.as_euler("xyz")
    named = {f"CAL_XMAG_MOUNT_{axis}": float(x) for axis, x in zip("RPY", angles, strict=True)}
    named["CAL_XMAG_CHIP"] = readings[0].external_part.identity
    roll, pitch, yaw = np.degrees(angles).round().astype(int)
    attitude = f"mounted at roll {roll}, pitch {pitch} and yaw {yaw} degrees"
    return Fit(fit.parameters | named, f"{attitude}, {fit.summary}")


def _gps_place(session: Session) -> Place | None:
    if session.read().gps_fix < _FIX_3D:
        return None
    fix = request_message(session.connection, "GPS_RAW_INT")
    return (fix.lat / 1e7, fix.lon / 1e7) if fix.fix_type >= _FIX_3D else None


def _earths_field(place: Place | None) -> Any:
    """The World Magnetic Model's, with its declination `d` and dip `i` in degrees, or None."""
    year = decimal_year_from_date(date.today())
    return place and GeoMag().calculate(*place, 0, year, allow_date_outside_lifespan=True)
