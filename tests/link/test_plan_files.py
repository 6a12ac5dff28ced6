import json
from contextlib import suppress
from itertools import chain
from math import cos, radians

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink import mavwp

import tercel
from tercel.link.plan_files import read_plan

HOME = (-35.363262, 149.165237, 584.0)
START = (47.375, 8.5, 500.0)
WAYPOINTS = """QGC WPL 110
0\t1\t0\t16\t0\t0\t0\t0\t-35.363262\t149.165237\t584.0\t1
1\t0\t3\t22\t0\t0\t0\t0\t0\t0\t4\t1
2\t0\t3\t178\t1\t4\t-1\t0\t0\t0\t0\t1
3\t0\t0\t16\t1\t0\t0\t0\t-35.363127\t149.165347\t590.0\t1
4\t0\t3\t21\t0\t0\t0\t0\t-35.363127\t149.165347\t0\t1
"""


def simple(command, *params, frame=3):
    return {"type": "SimpleItem", "command": command, "frame": frame, "params": params}


def plan(**changes):
    there = (-35.363127, 149.165347)
    survey = {"Items": [simple(16, 0, 0, 0, None, *there, 6), simple(206, 5, *[0] * 6, frame=2)]}
    items = [
        simple(22, 0, 0, 0, None, *HOME[:2], 4),
        {"type": "ComplexItem", "complexItemType": "survey", "TransectStyleComplexItem": survey},
        simple(21, 0, 0, 0, None, *there, 0),
    ]
    circle = {"circle": {"center": HOME[:2], "radius": 40}, "inclusion": True}
    return {
        "fileType": "Plan",
        "version": 1,
        "mission": {"items": items, "plannedHomePosition": HOME},
        "geoFence": {"version": 2, "circles": [circle], "polygons": []},
    } | changes


def with_item(item):
    return json.dumps(plan(mission={"items": [item], "plannedHomePosition": HOME}))


@pytest.mark.parametrize("text", [WAYPOINTS, json.dumps(plan())], ids=["waypoints", "plan"])
def test_a_file_from_another_field_is_flown_about_the_start(text, tmp_path):
    (path := tmp_path / "mission").write_text(text)
    with tercel.Vehicle(airframe="x500") as vehicle:
        vehicle.arm()
        vehicle.fly_mission(path)
        assert not vehicle.armed and not vehicle.crashed
        assert vehicle.position[:2] == pytest.approx([15, 10], abs=0.5)
        assert vehicle.plant.world["sortie"]["highest"] == pytest.approx(6, abs=1)
        if text != WAYPOINTS:
            vehicle.arm()
            with pytest.raises(tercel.VehicleError, match="uploaded fence"):
                vehicle.fly_mission([(60, 0, -4)])


def test_pymavlink_reads_the_same_items(tmp_path):
    (path := tmp_path / "a.waypoints").write_text(WAYPOINTS)
    loader = mavwp.MAVWPLoader()
    loader.load(path)
    for ours, theirs in zip(read_plan(path, HOME).mission, loader.wpoints[1:], strict=True):
        assert (ours.command, ours.param1, ours.param2) == (
            theirs.command,
            theirs.param1,
            theirs.param2,
        )
        assert (ours.x, ours.y) == (round(theirs.x * 1e7), round(theirs.y * 1e7))
        assert ours.z == theirs.z - (HOME[2] if theirs.frame == 0 else 0)


def test_a_plan_keeps_its_shape_across_the_date_line(tmp_path):
    text = WAYPOINTS.replace("149.165237", "179.99995").replace("149.165347", "-179.99994")
    (path := tmp_path / "a.waypoints").write_text(text)
    east = (read_plan(path, START).mission[2].y / 1e7 - START[1]) * 111_500 * cos(radians(START[0]))
    assert east == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a mission"),
        ("{", "not valid JSON"),
        ("QGC WPL 110\n", "no mission items"),
        (WAYPOINTS.replace("590.0", "590,0"), "line 5: is not 12 numbers"),
        (WAYPOINTS.replace("\t590.0", ""), "line 5: is not 12 numbers"),
        (WAYPOINTS.replace("\n2\t", "\n7\t"), "line 4: is item 7"),
        (WAYPOINTS.replace("0\t1\t0\t16", "0\t1\t3\t22"), "item 0 must be home"),
        (WAYPOINTS.replace("-35.363262\t149.165237", "0\t0"), "line 5: the file has no home"),
        (WAYPOINTS.replace("3\t0\t0\t16", "3\t0\t10\t16"), "line 5: frame 10"),
        (json.dumps(plan(version=2)), "version"),
        (json.dumps(plan(rallyPoints={"points": [HOME]})), "rally points"),
        (with_item({"complexItemType": "StructureScan"}), "item 1: 'StructureScan'"),
        (with_item(simple(16, 0, 0, 0, 0, 149, -35, 5)), "item 1: 149, -35 is not a latitude"),
        (with_item(simple(16, 0, 0)), "item 1: params"),
    ],
)
def test_a_bad_file_is_refused_by_its_line_or_item(text, words, tmp_path):
    (path := tmp_path / "mission").write_text(text)
    with pytest.raises(tercel.InputError, match=words):
        read_plan(path, START)


@settings(max_examples=200)
@given(st.sampled_from([WAYPOINTS, json.dumps(plan())]), st.data())
def test_a_damaged_file_is_refused_or_gives_items_that_fit(tmp_path_factory, text, data):
    words = text.replace(",", " , ").replace("\n", " \n ").replace("\t", " ").split(" ")
    odd = st.sampled_from(["", "nan", "1e999", "-1", "1e30", "null", "[]", "{}", '"a"', "9" * 400])
    words[data.draw(st.integers(0, len(words) - 1))] = data.draw(odd)
    (path := tmp_path_factory.getbasetemp() / "damaged").write_text(" ".join(words))
    with suppress(tercel.InputError):
        for item in chain(*read_plan(path, START)):
            assert np.abs(item.record["coordinates"]).max() < 2**31
