"""The commands of a replay beside the recorded ones."""

from tercel.logs.replay import Replay
from tercel.report.charts import MUTED, Line, Panel, stacked
from tercel.report.page import Page, Tile
from tercel.report.sections import AXES, label

OPEN_LOOP = (
    "The vehicle moved as the recorded law flew it, and never answered these commands, so"
    " integrators and learned terms may wind up. This does not show how the change would fly."
)


def replay_page(result: Replay) -> Page:
    flights = {"recorded": result.recorded, "replayed": result.replayed}
    names = {f"{f.law.name if f.law else 'unknown'}, {kind}": f for kind, f in flights.items()}
    page = Page("Replay", [*names, f"{len(result.recorded):,} ticks"])
    if result.failure:
        page.banner("The replay failed.", result.failure, "bad")
    if result.open_loop:
        page.banner("Open loop.", OPEN_LOOP, "warning")
    elif not result.failure:
        page.banner("Identical.", "Every output bit of every tick is as recorded.", "good")
    figures = result.torque_differences()
    page.tiles(
        Tile(f"{label(axis, '')} torque difference, RMS", f"{rms:.3g}", "%", f"peak {peak:.3g} %")
        for axis, rms, peak in zip(AXES, figures["rms"], figures["peak"], strict=True)
    )
    page.section("Torque", "What each asked for, as a share of the axis's authority.")
    old_name, new_name = names
    old = result.recorded.output("torque")
    new = result.replayed.output("torque")
    time = result.recorded.time
    panels = [
        Panel(
            label(axis, ""),
            [Line(old_name, time, old[:, i], MUTED), Line(new_name, time, new[:, i])],
        )
        for i, axis in enumerate(AXES)
    ]
    page.charts(stacked(panels))
    if result.changes:
        page.section("Changes")
        before = result.recorded.parameters
        rows = [
            (name, f"{before[name]:.6g}" if name in before else "default", f"{value:.6g}")
            for name, value in result.changes.items()
        ]
        page.table(("Parameter", "Recorded", "Replayed"), rows)
    return page
