"""The table that the firmware reads: firmware/laws/formation/wing_model.h."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel.core.errors import InputError
from tercel.core.fixed import to_fixed
from tercel.core.native import lib

VERSION = 1
SHAPE = (lib.TC_WING_SPEEDS, lib.TC_WING_HEADINGS, 2)
MAX_SPEED = 120.0
MIN_SPEED_RANGE = 0.1

_UNIT = 2.0**-lib.TC_WING_CELL_Q
_MAX_CELL = np.iinfo(np.int16).max
_MAX_BYTES = 1_000_000
_OVERSAMPLING = 4

Floats = NDArray[np.float64]
Model = Callable[[Floats, Floats], Floats]
"""From n airspeeds and n headings to (n, 2): the rates of airspeed and of heading."""


def fine_grid(speeds: tuple[float, float]) -> tuple[Floats, Floats]:
    """The airspeeds and headings of several points in each cell, as two equal 2-D arrays."""
    rows = np.linspace(*speeds, _OVERSAMPLING * (SHAPE[0] - 1) + 1)
    columns = np.linspace(-np.pi, np.pi, _OVERSAMPLING * SHAPE[1], endpoint=False)
    speed, heading = np.meshgrid(rows, columns, indexing="ij")
    return speed, heading


def _speed_weights(speeds: tuple[float, float], speed: ArrayLike) -> Floats:
    """For each airspeed, the weight of each row of the table in a linear interpolation."""
    row = (np.clip(speed, *speeds) - speeds[0]) / (speeds[1] - speeds[0]) * (SHAPE[0] - 1)
    return np.maximum(1 - np.abs(row[:, None] - np.arange(SHAPE[0])), 0)


def _heading_weights(heading: ArrayLike) -> Floats:
    """The same for headings and columns, of which the last is next to the first."""
    columns = SHAPE[1]
    gap = np.asarray(heading)[:, None] / (2 * np.pi) * columns - np.arange(columns)
    wrapped_gap = (gap + columns / 2) % columns - columns / 2
    return np.maximum(1 - np.abs(wrapped_gap), 0)


@dataclass(frozen=True, eq=False)
class WingTable:
    speeds: tuple[float, float]
    """m/s, of the first and the last row."""
    cells: NDArray[np.int16]
    """By airspeed, heading and rate, with TC_WING_CELL_Q fraction bits."""

    @classmethod
    def fitted(cls, model: Model, speeds: tuple[float, float]) -> Self:
        """By least squares, which halves the error of sampling the model at the nodes."""
        speed, heading = fine_grid(speeds)
        values = model(speed.ravel(), heading.ravel()).reshape(*speed.shape, 2)
        rows = np.linalg.pinv(_speed_weights(speeds, speed[:, 0]))
        columns = np.linalg.pinv(_heading_weights(heading[0]))
        cells = np.rint(np.einsum("ia,jb,abk->ijk", rows, columns, values, optimize=True) / _UNIT)
        if not (np.abs(cells) <= _MAX_CELL).all():
            raise InputError(
                f"The model reaches {np.abs(cells).max() * _UNIT:.3g}, and the table holds "
                f"{_MAX_CELL * _UNIT:.0f} m/s^2 or rad/s. Check that the data are in SI units."
            )
        return cls(speeds, cells.astype(np.int16))

    def __call__(self, speed: Floats, heading: Floats) -> Floats:
        by_heading = _speed_weights(self.speeds, speed) @ self.cells.reshape(SHAPE[0], -1)
        by_heading = by_heading.reshape(-1, *SHAPE[1:])
        return np.einsum("nj,njk->nk", _heading_weights(heading), by_heading) * _UNIT

    @property
    def _scales(self) -> NDArray[np.int32]:
        """The first row's airspeed and the rows per m/s, both in Q16."""
        slowest, fastest = self.speeds
        return to_fixed([slowest, (SHAPE[0] - 1) / (fastest - slowest)], 16)

    def packed(self) -> bytes:
        """The bytes of a tc_wing_model."""
        return self._scales.tobytes() + self.cells.astype("<i2").tobytes()

    def c_source(self) -> str:
        rows = ",\n".join(f"    {row}" for row in self.cells.tolist())
        cells = rows.replace("[", "{").replace("]", "}")
        slowest, per_speed = self._scales
        return (
            '#include "laws/formation/wing_model.h"\n\n'
            f"const tc_wing_model tc_fitted_wing = {{{slowest}, {per_speed}, {{\n{cells}\n}}}};\n"
        )

    def json(self) -> str:
        return json.dumps({"version": VERSION, "speeds": self.speeds, "cells": self.cells.tolist()})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open(encoding="utf-8-sig") as file:
                stored = json.loads(file.read(_MAX_BYTES))
            low, high = map(float, stored["speeds"])
            cells = np.array(stored["cells"], np.int16)
            speeds_fit = 0 <= low <= high - MIN_SPEED_RANGE and high <= MAX_SPEED
            valid = stored["version"] == VERSION and cells.shape == SHAPE and speeds_fit
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            valid = False
        if not valid:
            raise InputError(
                f"{path} is not a wing model of version {VERSION}. Make one with "
                "`tercel formation fit`."
            )
        return cls((low, high), cells)
