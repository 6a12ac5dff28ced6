"""The sections of a scenario file, with each key's unit, range and default.

The defaults are harsh on purpose. Torques are shares of the airframe's torque limits, so that one
scenario suits every vehicle. A `Span` is a range from which each seed draws its own value.
docs/reference/files.md and plant.md describe each key.
"""

from math import pi
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tercel.airframe import MAX_ROTORS, Airframe
from tercel.files.numbers import Drawn, Number, Numbers, Span, Triple
from tercel.files.sections import Section
from tercel.hil.scenario.belief import Belief
from tercel.hil.scenario.hardware import PERFECT, RATED_CELL, Battery, Build, Escs
from tercel.hil.scenario.navigation import Estimator, Navigation

MAX_DURATION = 86_400.0  # s
MAX_KICKS = 8
MAX_EFFECTS = 8

Time = Annotated[float, Number(0, MAX_DURATION, "s")]
Interval = Annotated[Span, Drawn(0.05, MAX_DURATION, "s")]
Factor = Annotated[Span, Drawn(0.1, 4)]
Share = Annotated[float, Number(0, 2)]
Place = Annotated[Triple, Numbers(-10_000, 10_000, "m")]


class Waypoint(Section):
    position: Place
    yaw: Annotated[float, Number(-2 * pi, 2 * pi, "rad")] = 0.0
    travel: Annotated[float, Number(0.1, 3600, "s")] = 3.0
    hold: Time = 0.0


class Mission(Section):
    """The setpoints of a scored flight. Each `kind` reads its own group of keys."""

    kind: Literal["steps", "sines", "waypoints"] = "steps"
    centre: Place = (0.0, 0.0, -10.0)
    # Random steps of attitude and thrust.
    angle: Annotated[Triple, Numbers(0, 1.5, "rad")] = (0.3, 0.3, 0.3)
    angle_every: Interval = (0.6, 1.5)
    thrust: Annotated[Span, Drawn(0, 4, "hover")] = (0.6, 1.4)
    thrust_every: Interval = (0.5, 1.5)
    # A sine on each world axis, about the centre.
    amplitude: Annotated[Triple, Numbers(0, 1000, "m")] = (2.0, 2.0, 0.0)
    frequency: Annotated[Triple, Numbers(0, 2, "Hz")] = (0.2, 0.2, 0.0)
    phase: Annotated[Triple, Numbers(-2 * pi, 2 * pi, "rad")] = (pi / 2, 0.0, 0.0)
    # A closed tour, from rest to rest.
    waypoints: Annotated[tuple[Waypoint, ...], Field(max_length=1000)] = ()

    @model_validator(mode="after")
    def _has_waypoints(self) -> Self:
        if (self.kind == "waypoints") != bool(self.waypoints):
            raise ValueError('kind = "waypoints" and a list of waypoints need each other')
        return self


class Spread(Section):
    """How the true vehicle differs from its airframe file."""

    mass: Factor = (0.9, 1.1)
    inertia: Factor = (0.7, 1.3)
    thrust: Factor = (0.97, 1.03)
    motor_lag: Factor = (2 / 3, 4 / 3)
    delay: Annotated[Span, Drawn(0, 4)] = (2 / 3, 4 / 3)
    rotor_speed: Factor = (8 / 9, 10 / 9)
    rotor_inertia: Annotated[Span, Drawn(0, 4)] = (0.85, 1.15)
    frame_mode: Annotated[Span, Drawn(0.5, 1.5)] = (0.75, 1.25)
    drag: Annotated[Span, Drawn(0, 4)] = (0.7, 1.3)
    speed_damping: Annotated[Span, Drawn(0, 10, "1/s")] = (0.0, 0.0)
    rate_damping: Annotated[Span, Drawn(0, 10, "1/s")] = (0.5, 1.5)


class Torques(Section):
    """The torques that disturb the vehicle."""

    steps: Share = 0.1
    steps_every: Interval = (2.0, 4.0)
    sine: Share = 0.05 / 1.5
    sine_frequency: Annotated[Span, Drawn(0, 50, "Hz")] = (0.3, 1.5)
    turbulence: Share = 0.04 / 1.5
    imbalance: Share = 0.1471
    flapping: Annotated[Span, Drawn(0, 0.2, "s/m")] = (0.01 / 1.5, 0.03 / 1.5)
    yaw: Share = 0.5625
    twist: Share = 0.25


class Sensors(Section):
    """The errors of the IMU, and of the position and velocity of an external estimate."""

    gyro_noise: Annotated[float, Number(0, 1, "rad/s")] = 0.005
    gyro_bias: Annotated[float, Number(0, 0.5, "rad/s")] = 0.002
    gyro_vibration: Annotated[Span, Drawn(0, 2, "rad/s")] = (0.025, 0.108)
    accelerometer_noise: Annotated[float, Number(0, 10, "m/s^2")] = 0.05
    accelerometer_bias: Annotated[float, Number(0, 2, "m/s^2")] = 0.05
    accelerometer_vibration: Annotated[Span, Drawn(0, 50, "m/s^2")] = (0.3, 3.3)
    velocity_noise: Annotated[float, Number(0, 5, "m/s")] = 0.02
    position_noise: Annotated[float, Number(0, 5, "m")] = 0.002


class Wind(Section):
    speed: Annotated[Span, Drawn(0, 30, "m/s")] = (0.0, 0.0)
    towards: Annotated[Span, Drawn(-2 * pi, 2 * pi, "rad")] = (-pi, pi)
    turbulence: Annotated[float, Number(0, 0.5)] = 0.1
    height: Annotated[float, Number(3, 300, "m")] = 10.0


class Load(Section):
    """A mass that hangs from the vehicle on a cable."""

    mass_share: Annotated[Span, Drawn(0.01, 2)]
    cable: Annotated[Span, Drawn(0.1, 50, "m")] = (1.0, 1.0)
    hook: Annotated[float, Number(0, 1, "m")] = 0.0
    drag: Annotated[float, Number(0, 1, "1/m")] = 0.01
    swing: Annotated[float, Number(0, pi, "rad")] = 0.0
    pick_up: Time = 0.0
    drop: Time | None = None

    @model_validator(mode="after")
    def _drops_after_picking_up(self) -> Self:
        if self.drop is not None and self.drop <= self.pick_up:
            raise ValueError(f"drop is too early; allowed: after pick_up, {self.pick_up:g} s")
        return self


class Kick(Section):
    at: Time
    lasts: Time = 0.1
    torque: Annotated[Triple, Numbers(-10, 10)]


class RotorLoss(Section):
    at: Time
    rotor: Annotated[int, Number(1, MAX_ROTORS, whole=True)] | None = None
    remaining: Annotated[float, Number(0, 1)] = 0.0


class ExtraDelay(Section):
    at: Time = 0.0
    delay: Annotated[float, Number(0, 0.1, "s")] = 0.0


class BatterySag(Section):
    at: Time
    over: Annotated[float, Number(0.01, MAX_DURATION, "s")] = 10.0
    cell: Annotated[float, Number(1, RATED_CELL, "V")]


class Outage(Section):
    at: Time
    lasts: Time = MAX_DURATION

    def covers(self, time: float) -> bool:
        return self.at <= time < self.at + self.lasts


class SpeedLoss(Outage):
    rotor: Annotated[int, Number(1, MAX_ROTORS, whole=True)] | None = None


class Takeover(Section):
    at: Time


class Faults(Section):
    kicks: Annotated[tuple[Kick, ...], Field(max_length=MAX_KICKS)] = ()
    rotor_loss: RotorLoss | None = None
    extra_delay: ExtraDelay = ExtraDelay()
    battery_sag: BatterySag | None = None
    link_loss: Outage | None = None
    stick_loss: Outage | None = None
    takeover: Takeover | None = None
    speed_loss: SpeedLoss | None = None


class Sortie(Section):
    """A whole flight: arm, take off, pass the places, return and land."""

    by: Literal["mission", "offboard", "position", "altitude", "stabilized"] = "mission"
    places: Annotated[
        tuple[Annotated[Triple, Numbers(-50, 50, "m")], ...], Field(min_length=1, max_length=20)
    ] = ((10.0, 0.0, -5.0),)
    heading: Annotated[float, Number(-2 * pi, 2 * pi, "rad")] = 0.0

    @property
    def is_piloted(self) -> bool:
        return self.by not in ("mission", "offboard")

    @model_validator(mode="after")
    def _stays_aloft(self) -> Self:
        if max(place[2] for place in self.places) > -1:
            raise ValueError("places: one is too low; allowed: a third number, down, of -1 or less")
        return self


class Start(Section):
    on_ground: bool = False
    upset: Annotated[Triple, Numbers(-pi, pi, "rad")] = (0.0, 0.0, 0.0)
    push: Annotated[Triple, Numbers(-30, 30, "m/s")] = (0.0, 0.0, 0.0)
    rates: Annotated[Triple, Numbers(-30, 30, "rad/s")] = (0.0, 0.0, 0.0)


class Scoring(Section):
    """The part of a flight that counts towards its figures."""

    start: Time = 1.0
    end: Time | None = None

    def window(self, planned: float, duration: float) -> tuple[float, float]:
        """The start and end in seconds, shrunk in proportion if the flight is cut short."""
        shrink = min(1.0, duration / planned)
        end = duration if self.end is None else self.end * shrink
        return self.start * shrink, end

    def check(self, duration: float) -> None:
        end = duration if self.end is None else self.end
        if not self.start < end <= duration:
            raise ValueError(
                f"scoring: the window from {self.start:g} to {end:g} s does not fit; "
                f"allowed: start before end, within the duration of {duration:g} s"
            )


class FlightFile(Section):
    """A scenario of one vehicle, or a formation of several.

    It prints as an outline. Each section is an attribute, and `model_dump()` gives every key.
    """

    name: Annotated[str, Field(max_length=100)]

    def __str__(self) -> str:
        return repr(self)


class Scenario(FlightFile):
    """One vehicle's flight. `load_scenario` reads one, and `changed` gives a checked copy."""

    airframe: Airframe
    duration: Annotated[float, Number(0.01, MAX_DURATION, "s")] = 30.0
    loop_rate: Annotated[int, Number.like("LOOP_RATE")] = 1000
    ground: bool = False
    start: Start = Start()
    mission: Mission = Mission()
    spread: Spread = Spread()
    belief: Belief = Belief()
    commission: bool = False
    build: Build = Build()
    escs: Escs = Escs()
    battery: Battery = Battery()
    torques: Torques = Torques()
    sensors: Sensors = Sensors()
    estimator: Estimator = "external"
    navigation: Navigation = Navigation()
    wind: Wind = Wind()
    load: Load | None = None
    faults: Faults = Faults()
    scoring: Scoring = Scoring()
    sortie: Sortie | None = None
    effects: Annotated[tuple[str, ...], Field(max_length=MAX_EFFECTS)] = ()

    def __repr__(self) -> str:
        flight = f"{self.duration:g} s at {self.loop_rate} Hz, {self.estimator} estimator"
        return f"<Scenario {self.name}: {self.airframe.name}, {flight}>"

    def window(self, duration: float) -> tuple[float, float]:
        """When a flight this long is scored. The window shrinks with a short flight."""
        return self.scoring.window(self.duration, duration)

    def undisturbed(self) -> Self:
        """The same mission with no wind, torque, noise, load, fault or user's effect."""
        sizes = ("steps", "sine", "turbulence", "imbalance", "flapping", "twist")
        return self.changed(
            torques=dict.fromkeys(sizes, 0),
            sensors=dict.fromkeys(Sensors.model_fields, 0),
            wind=Wind(),
            battery={"drain": 0},
            escs={"speed_noise": 0, "dropped": 0},
            load=None,
            effects=(),
            faults=Faults(),
        )

    def nominal(self) -> Self:
        """The same scenario, with a true vehicle that is exactly as its airframe file says."""
        exact = dict.fromkeys(Spread.model_fields, 1) | {"speed_damping": 0, "rate_damping": 0}
        wiring = {"protocol": self.escs.protocol, "poles": self.escs.poles}
        return self.changed(spread=exact, belief=Belief(), **PERFECT).changed(escs=wiring)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.scoring.check(self.duration)
        if self.start.on_ground and not self.ground:
            raise ValueError("start.on_ground: needs ground = true")
        if (self.faults.link_loss or self.faults.stick_loss) and not self.sortie:
            raise ValueError("faults: only a [sortie] has a link or sticks to lose")
        if self.faults.takeover and (not self.sortie or self.sortie.is_piloted):
            raise ValueError('faults.takeover: needs a [sortie] by "mission" or "offboard"')
        rotors = len(self.airframe.geometry)
        for name in ("rotor_loss", "speed_loss"):
            loss = getattr(self.faults, name)
            if loss and loss.rotor and loss.rotor > rotors:
                raise ValueError(
                    f"faults.{name}.rotor: {self.airframe.name} has no rotor {loss.rotor}; "
                    f"allowed: 1 to {rotors}"
                )
        self.belief.check(self.airframe)
        return self
