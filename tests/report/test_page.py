import subprocess
from dataclasses import replace

import lxml.html
import numpy as np
import pytest
from support.flights import LAW, random_recording

from tercel.core.table import ENUMS
from tercel.report.flight import flight_page, write_report

MARKUP = '</script><img src=x onerror="document.title=1"><a href="x">&amp;</a>'
ZOOM_THE_FIRST_CHART = """<script>
const timer = setInterval(() => {
  if (!document.body.dataset.drawn) return;
  clearInterval(timer);
  const [first, second] = document.querySelectorAll(".chart");
  second.on("plotly_relayout", () => document.body.dataset.secondRange = second.layout.xaxis.range);
  Plotly.relayout(first, {"xaxis.range[0]": 0.1, "xaxis.range[1]": 0.2});
}, 50);
</script>"""


def visible(page):
    return lxml.html.fromstring(page.html()).find(".//main").text_content()


def test_chromium_draws_every_chart_offline_and_text_stays_text(program, tmp_path):
    flight = random_recording(300, scenario=MARKUP, failure=MARKUP, target=MARKUP, hardware="real")
    flight.truth |= {"position": np.ones((300, 3)), "position_setpoint": np.zeros((300, 3))}
    flight.truth["attitude"][250:] = np.nan
    flight.laws = {0: replace(LAW, name=MARKUP)}
    write_report(tmp_path / "report.html", flight, random_recording(200))
    with (tmp_path / "report.html").open("a") as file:
        file.write(ZOOM_THE_FIRST_CHART)
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--enable-logging=stderr",
        "--virtual-time-budget=20000",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
    ]
    command = [program("chromium"), *options, (tmp_path / "report.html").as_uri()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=200, check=True)
    assert "CONSOLE" not in run.stderr  # A script error or a blocked request would show there.
    page = lxml.html.fromstring(run.stdout)
    charts = page.find_class("chart")
    assert int(page.body.get("data-drawn")) == len(charts) >= 9
    assert all(any(line.get("d") for line in chart.find_class("js-line")) for chart in charts)
    assert page.body.get("data-second-range") == "0.1,0.2"
    assert not page.xpath("//img | //main//a[@href]")
    assert MARKUP in page.find_class("banner bad")[0].text_content()
    assert MARKUP in [name.text_content() for name in page.find_class("legendtext")]


@pytest.mark.parametrize(
    ("hardware", "words"),
    [("host", "No board"), ("emulated", "No real hardware"), ("real", "Real"), ("", "Unknown")],
)
def test_the_report_says_where_the_firmware_ran(hardware, words):
    text = visible(flight_page(random_recording(10, hardware=hardware)))
    assert words in text
    assert "failed" not in text


def test_scores_are_compared_only_between_finished_flights():
    baseline = random_recording(10, attitude_rms_deg=0.8)
    finished = random_recording(10, attitude_rms_deg=0.2)
    assert "0.25 of made-up's 0.8" in visible(flight_page(finished, baseline))
    failed = random_recording(10, attitude_rms_deg=0.2, failure="It diverged.")
    text = visible(flight_page(failed, baseline))
    assert "This flight failed. It diverged." in text
    assert "0.25 of" not in text


@pytest.mark.parametrize("ticks", [0, 1])
def test_a_flight_that_failed_at_once_has_a_report(ticks):
    assert "It diverged." in visible(flight_page(random_recording(ticks, failure="It diverged.")))


def test_a_long_flight_makes_no_larger_a_page():
    short, long = (len(flight_page(random_recording(n)).html()) for n in (6_000, 60_000))
    assert long < 1.05 * short


def test_events_are_listed_from_the_release():
    flight = random_recording(50, held_s=0.02)
    flight.outputs[:] = 0
    flight.outputs["estimate_faults"][30:] = ENUMS["estimator_fault"]["gps_lost"]
    assert "0.010estimate faultsgps lost" in visible(flight_page(flight))
