"""Stock autopilots among the laws of a comparison."""

from collections.abc import Callable, Mapping
from functools import partial

from tercel.core.errors import InputError
from tercel.hil.rig.study import Figures, LawVariant
from tercel.hil.scenario import Scenario
from tercel.hil.stock.flight import StockFlight, on_own_estimator
from tercel.hil.stock.opening import KINDS, require_flyable, stock_parameters
from tercel.hil.stock.sandbox import program_in
from tercel.hil.studies.trials import Case


def stock_flyers(
    scenario: Scenario, variants: Mapping[str, LawVariant]
) -> tuple[Scenario, dict[str, Callable[[Case], Figures]]]:
    """The scenario as every law must then fly it, and each variant's flight of one plant."""
    flyers: dict[str, Callable[[Case], Figures]] = {}
    for label, variant in variants.items():
        target = str(variant.law)
        variable = KINDS[target].VARIABLE
        if not program_in(variable):
            raise InputError(
                f"Each plant needs a fresh {target}. Set {variable} to its simulator build."
            )
        require_flyable(target, scenario)
        flyers[label] = partial(_fly, target, stock_parameters(variant.gains))
    return on_own_estimator(scenario), flyers


def _fly(target: str, parameters: Mapping[str, float], case: Case) -> Figures:
    flight = StockFlight(case.scenario, case.seed)
    with flight.open(target, parameters) as autopilot:
        flight.finish(flight.fly(autopilot))
    return flight.info
