import json
from base64 import b64decode

import lxml.html
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.flights import random_recording
from support.sample_logs import attitude, frame, mavlink, status, tlog

from tercel.core.errors import InputError
from tercel.logs.ulog import write_flight
from tercel.report.log import plot


def drawn(path, tmp_path, **options):
    """The page, its headline figures and its charts."""
    page = lxml.html.parse(plot(path, tmp_path / "page.html", **options)).getroot()
    tiles = {tile[0].text: tile[1][0].text for tile in page.find_class("tiles")[0]}
    return page, tiles, json.loads(page.get_element_by_id("charts").text)


def values(packed):
    return np.frombuffer(b64decode(packed["bdata"]), "<f4")


@pytest.fixture
def log(tmp_path):
    """Two vehicles. The busier one rolls 0.1 rad short of its target, and pauses once."""
    q = Rotation.from_euler("ZYX", [0, -0.2, 0.2]).as_quat(scalar_first=True).tolist()
    target = frame(mavlink.MAVLink_attitude_target_message(0, 0, q, 0, 0, 0, 0))
    steady = [attitude(0), target] * 100
    frames = [*steady, *[attitude(999, system=2)] * 50, *steady, status("<img src=x>")]
    (tmp_path / "two.tlog").write_bytes(tlog(frames))
    return tmp_path / "two.tlog"


def test_a_tlog_shows_error_gaps_and_texts_of_one_vehicle(log, tmp_path):
    page, tiles, charts = drawn(log, tmp_path)
    assert (tiles["Tilt error, RMS"], tiles["Gaps"]) == ("5.73", "1")
    (gap,) = {(shape["x0"], shape["x1"]) for shape in charts[0]["layout"]["shapes"]}
    assert gap == pytest.approx((3.96, 5.0), abs=1e-4)
    assert "Several vehicles" in page.text_content()
    assert "<img src=x>" in [cell.text for cell in page.iter("td")]


def test_the_vehicle_the_stretch_and_further_fields_can_be_chosen(log, tmp_path):
    _, _, charts = drawn(log, tmp_path, system=2, start_s=4.49, fields=["attitude.Yaw"])
    (line,) = charts[-1]["data"]
    assert values(line["x"]) == pytest.approx(np.arange(4.5, 4.99, 0.02), abs=1e-4)
    assert values(line["y"]) == pytest.approx(0.999)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"system": 9}, r"only \[1, 2\]"),
        ({"fields": ["ATTITUDE.rol"]}, "no field 'rol'"),
        ({"fields": ["GPS.lat"]}, "has no GPS"),
        ({"start_s": 5, "end_s": 1}, "must be later"),
        ({"end_s": -1}, "from the start of the log"),
        ({"start_s": 500}, "nothing to draw"),
    ],
)
def test_a_bad_choice_is_refused(log, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        plot(log, tmp_path / "page.html", **options)
    assert not (tmp_path / "page.html").exists()


def test_a_gimbal_is_not_drawn_as_its_vehicle(tmp_path):
    path = tmp_path / "gimbal.tlog"
    path.write_bytes(tlog([attitude(0), attitude(999, component=154)] * 50))
    _, _, charts = drawn(path, tmp_path / "new folder", fields=["ATTITUDE.yaw"])
    assert values(charts[-1]["data"][0]["y"]).tolist() == [0] * 50


def test_a_tercel_log_gets_the_report_of_a_flight(tmp_path):
    write_flight(tmp_path / "flight.ulg", random_recording(100, attitude_rms_deg=0.25))
    _, tiles, charts = drawn(tmp_path / "flight.ulg", tmp_path, end_s=0.05)
    assert tiles["Attitude error, RMS"] == "0.25"
    assert len(values(charts[0]["data"][0]["x"])) == 50


@pytest.mark.parametrize(
    "name", ["ardupilot_copter_v1.tlog", "ardupilot_sub.bin", "px4_sample.ulg", "px4_small.ulg"]
)
def test_other_peoples_logs_have_every_section(sample_data, tmp_path, name):
    page, _, _ = drawn(sample_data(name), tmp_path)
    headings = {heading.text for heading in page.iter("h2")}
    assert {"Tracking", "Error", "Motors and saturation", "Vibration", "Gaps"} <= headings
