"""The two ways by which people reach a vehicle, and the scenario's faults of each."""

from math import floor

from tercel.hil.rig.autopilot import Autopilot
from tercel.link.transmitter import AT_REST, MODES

_NUDGE = 0.3  # s for which a pilot who takes over holds the roll stick over, and then lets go


class Links:
    """A ground station's link and a transmitter. Call `keep_up` at least ten times a second."""

    def __init__(self, autopilot: Autopilot) -> None:
        self.controls = dict(AT_REST)
        """Where the pilot holds each stick and switch."""
        self.controls["power"] = 1.0 if autopilot.has_transmitter else -1.0
        self._autopilot = autopilot
        self._next_heartbeat = 0
        self._taken_over = False

    @property
    def _time(self) -> float:
        return round(self._autopilot.plant.time, 6)

    @property
    def station_is_lost(self) -> bool:
        outage = self._autopilot.plant.scenario.faults.link_loss
        return bool(outage and outage.covers(self._time))

    @property
    def taken_over(self) -> bool:
        """Whether the pilot of the scenario's `takeover` has been given the vehicle."""
        if not self._taken_over and self._since_takeover > 0:
            self._taken_over = self._autopilot.state.mode in MODES
        return self._taken_over

    @property
    def _since_takeover(self) -> float:
        takeover = self._autopilot.plant.scenario.faults.takeover
        return self._time - takeover.at if takeover else 0.0

    def keep_up(self) -> None:
        """Sends a heartbeat each second and the controls all the time, unless a fault stops it."""
        time = self._time
        if time >= self._next_heartbeat:
            self._next_heartbeat = floor(time) + 1
            if not self.station_is_lost:
                self._autopilot.heartbeat()
        controls = self.controls
        if (waited := self._since_takeover) > 0 and not self.taken_over:
            controls["throttle"] = 0.0
            controls = controls | {"roll": float(int(waited / _NUDGE) % 2 == 0)}
        outage = self._autopilot.plant.scenario.faults.stick_loss
        heard = controls["power"] > 0 and not (outage and outage.covers(time))
        self._autopilot.transmit(controls if heard else None)
