"""Flies several laws on the same plants: the function behind `tercel compare`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from tercel.core.configuration import Configuration
from tercel.core.own import declared
from tercel.core.progress import Progress
from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.formation import page as formation_page
from tercel.hil.formation.compare import DEFAULT_PLANTS as DEFAULT_FORMATIONS
from tercel.hil.formation.compare import FormationComparison, compare_formation
from tercel.hil.gains import Gains, configure, given_gains, require_gains_to_apply
from tercel.hil.own import load
from tercel.hil.rig.study import (
    Figures,
    Laws,
    LawVariant,
    file_stem,
    fly_each_law,
    law_variants,
    page_path,
)
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import (
    Flyable,
    Scenario,
    is_formation,
    load_scenario,
    refuse_for_formation,
    require_faults_to_happen,
)
from tercel.hil.studies import comparison_page
from tercel.hil.studies.comparison import Comparison, LawResult
from tercel.hil.studies.margin_search import true_delay_margin_ms
from tercel.hil.studies.trials import Case, cases, stage_of
from tercel.hil.targets import STOCK

DEFAULT_PLANTS = 64
STOCK_PLANTS = 4
PAGE = "comparison.html"


def compare(
    scenario: Flyable = "attitude",
    laws: Laws | None = None,
    *,
    airframe: str | Path | None = None,
    commission: bool = False,
    gains: Gains = None,
    plants: int | None = None,
    seed: int = 0,
    margins: bool = True,
    out: str | Path | None = None,
    files: bool | None = None,
    progress: Progress | None = None,
) -> Comparison | FormationComparison:
    """Scores laws on the same plants, setpoints and noise, none of which tuning ever sees.

    Args:
        scenario: A built-in name, the path of a scenario or formation file, or a loaded one.
        laws: Built-in names, or paths of your own .py or .c files. `"LAW=FILE"` gives a law its own
            gain file, and so does a dict of `tercel.LawVariant` by label. The default is every
            built-in law that can fly the scenario. `px4` and `ardupilot` are the stock autopilots,
            beside which every law flies on the onboard estimator.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, in the same way for every law.
        gains: Parameters by name, or the path of a gain file, for the laws that have none.
        plants: How many plants each law flies, 1 to 10,000. The default is 64, or 4 for a
            formation or with a stock autopilot. Of 16 or more single vehicles, the first 8 are the
            corners of the spread.
        seed: The first plant's seed. The others follow it.
        margins: Whether to search for each law's delay margin, which takes most of the time. A
            formation's is never measured.
        out: The folder for comparison.html.
        files: Whether to write that page. By default it is written only if `out` is given. Without
            `out` it goes to a new folder under runs/.
        progress: Is called now and then with the share of the work done, from 0 to 1.

    Returns:
        A `Comparison`, or a `FormationComparison`. Both have each law's figures in `laws`, a
        `table()` to read, a `summary()` as in `--json`, and `files`. A flight that diverges or
        oscillates is counted in its law's `diverged`, and left out of the means.

    Raises:
        InputError: A name, file or value cannot be used, or `out` holds an earlier comparison.
        TercelError: A law of your own raised an error or did not return.
    """
    variants = None if laws is None else law_variants(laws, gains)
    with page_path(PAGE, f"compare-{file_stem(scenario)}", out, files) as page:
        result: Comparison | FormationComparison
        if is_formation(scenario):
            refuse_for_formation(commission=commission)
            result = compare_formation(
                scenario,
                variants or (),
                airframe=airframe,
                gains=gains,
                plants=DEFAULT_FORMATIONS if plants is None else plants,
                seed=seed,
                progress=progress,
            )
        else:
            usual = STOCK_PLANTS if _stock_among(variants or {}) else DEFAULT_PLANTS
            result = compare_vehicle(
                load_scenario(scenario, airframe, commission),
                variants or law_variants(list(ATTITUDE_LAWS), gains),
                plants=usual if plants is None else plants,
                seed=seed,
                margins=margins,
                progress=progress,
            )
        if page:
            if isinstance(result, FormationComparison):
                formation_page.write_comparison(page, result)
            else:
                comparison_page.write_comparison(page, result)
            result.files = [page]
    return result


def compare_vehicle(
    scenario: Scenario,
    variants: Mapping[str, LawVariant],
    *,
    plants: int,
    seed: int = 0,
    margins: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """What `compare` does with a scenario of one vehicle."""
    require_faults_to_happen(scenario)
    flyers: dict[str, Callable[[Case], Figures]] = {}
    if stock := _stock_among(variants):
        from tercel.hil.studies.stock import stock_flyers  # Other studies need no MAVLink.

        scenario, flyers = stock_flyers(scenario, stock)
    drawn = cases(scenario, plants, seed)
    ours = {label: variant for label, variant in variants.items() if label not in stock}
    configurations = _configurations(scenario, ours)
    # Each law goes over the plants once for its scores, and its margin counts as much again.
    visits = (len(variants) + len(ours) * margins) * len(drawn)
    visited = 0

    def count_visits(count: int) -> None:
        nonlocal visited
        visited += count
        if progress:
            progress(visited / visits)

    flyers |= {
        label: partial(Case.fly, configuration=configuration)
        for label, configuration in configurations.items()
    }
    flights = fly_each_law(flyers, drawn, in_parallel, lambda _: count_visits(1))
    results = {}
    for label in variants:
        configuration, margin = configurations.get(label), None
        if margins and configuration:
            margin = true_delay_margin_ms(drawn, configuration)
            count_visits(len(drawn))
        results[label] = LawResult(configuration, flights[label], margin)
    return Comparison(scenario, drawn, results)


def _stock_among(variants: Mapping[str, LawVariant]) -> dict[str, LawVariant]:
    return {label: variant for label, variant in variants.items() if variant.law in STOCK}


def _configurations(
    scenario: Scenario, variants: Mapping[str, LawVariant]
) -> dict[str, Configuration]:
    """Each law's parameters.

    A shared gain file may hold gains that only one user's law declares. They are kept from the
    other laws, which would refuse them.
    """
    declared_by = {label: declared(load(variant.law)) for label, variant in variants.items()}
    known = {name: row for rows in declared_by.values() for name, row in rows.items()}
    configurations = {}
    for label, variant in variants.items():
        gains = variant.gains
        foreign = known.keys() - declared_by[label].keys()
        if foreign:
            given = given_gains(gains, known)
            gains = {name: value for name, value in given.items() if name not in foreign}
        configurations[label] = configure(scenario, str(variant.law), gains)
    for variant in variants.values():
        sharing = [label for label, other in variants.items() if other.gains == variant.gains]
        flown = [configurations[label] for label in sharing]
        require_gains_to_apply(flown, variant.gains, stage_of(scenario) == "position")
    return configurations
