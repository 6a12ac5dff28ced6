"""What `tercel fly` and `tercel compare` do when their scenario is a formation."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tercel.cli.console import print_error, print_json, print_table, print_text, progress_bar
from tercel.core.errors import InputError, TercelError
from tercel.core.interrupts import stop_on_interrupt

_PAGE = "comparison.html"


def refuse_options(**given: object) -> None:
    for name, value in given.items():
        if value:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to a formation. Leave it out."
            )


def print_figures(info: dict[str, Any], note: str, json: bool) -> None:
    from tercel.hil.formation.scores import LABELS

    if json:
        print_json(info | {"ok": "failure" not in info})
    else:
        title = f"{info['scenario']}: {info['vehicles']} vehicles for {info['duration_s']:g} s"
        rows = [
            (label, form.format(info[key]))
            for key, (label, form) in LABELS.items()
            if info.get(key) is not None
        ]
        print_table(["", info["law"]], rows, f"{title}, {note}")
        for path in info.get("files", ()):
            print_text(f"Wrote {path}")
    for warning in info["warnings"]:
        print_error(warning)


def fly(scenario: str, law: str | None, target: str, json: bool, **options: Any) -> None:
    from tercel.hil.formation.flight import fly_formation

    with stop_on_interrupt() as stop, progress_bar(f"Flying a formation on {target}") as progress:
        result = fly_formation(scenario, law, target, progress=progress, stop=stop, **options)
    where = f"on {target}" + " (emulated)" * (result.info["hardware"] == "emulated")
    print_figures(
        result.info | {"files": result.files}, f"{where}, seed {result.info['seed']}", json
    )
    if result.failure:
        kept = f" The flight's files are in {result.files[0].parent}." if result.files else ""
        raise TercelError(result.failure + kept)


def compare(
    scenario: str,
    laws: str | None,
    plants: int | None,
    out: Path | None,
    no_files: bool,
    json: bool,
    **options: Any,
) -> None:
    from tercel.hil.formation.compare import DEFAULT_PLANTS, compare_formation
    from tercel.hil.formation.page import write_comparison
    from tercel.hil.runs import run_folder

    names, plants = (
        () if laws is None else laws.split(","),
        DEFAULT_PLANTS if plants is None else plants,
    )
    label = f"compare-{Path(scenario).stem}"
    with nullcontext() if no_files else run_folder(out, label, [_PAGE]) as folder:
        with progress_bar("Comparing") as progress:
            comparison = compare_formation(
                scenario, names, plants=plants, progress=progress, **options
            )
        files = [folder / _PAGE] if folder else []
        for path in files:
            write_comparison(path, comparison)
    if json:
        print_json(comparison.summary() | {"files": files})
        return
    title = f"{comparison.formation.name}: means over {plants} flights from seed {comparison.seed}"
    print_table(*comparison.table(), title)
    for path in files:
        print_text(f"Wrote {path}")
