"""Unmodified ground stations and a simulator that is not ours, on loopback, in real time."""

import json
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from itertools import count
from math import nan
from threading import Event, Thread

import numpy as np
import pytest
from support.cards import CardBoard, Volume, log_a_flight
from support.host_autopilot import stay

from tercel.built import dialect
from tercel.core.table import PARAMETERS
from tercel.hil.emulator.attached.fat32 import card_image
from tercel.link.commands import arm, run_command
from tercel.link.connection import Connection
from tercel.link.keys import KEY_VARIABLE, new_key
from tercel.link.ports import open_port

pytestmark = pytest.mark.slow


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def plugin(name):
    return import_module(f"mavsdk.plugins.{name}")


def waypoint(home, north, east):
    mission = plugin("mission")
    place = (home.latitude_deg + north / 111_180, home.longitude_deg + east / 75_520, 4.0)
    camera, action = mission.MissionItem.CameraAction.NONE, mission.MissionItem.VehicleAction.NONE
    return mission.MissionItem(*place, 4, True, nan, nan, camera, nan, nan, nan, nan, nan, action)


def test_mavsdk_flies_from_take_off_to_landing(program, emulate, free_udp_port):
    program("mavproxy.py")  # The `stations` extra brings both.
    mavsdk, offboard, mission = import_module("mavsdk"), plugin("offboard"), plugin("mission")
    kind = mavsdk.ComponentType.GROUND_STATION
    with mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(kind)) as sdk:
        sdk.add_any_connection(f"udpin://127.0.0.1:{free_udp_port}")
        emulate("--udp", f"127.0.0.1:{free_udp_port}", "--airframe", "x500")
        system = sdk.first_autopilot(30)
        action, telemetry = plugin("action").Action(system), plugin("telemetry").Telemetry(system)
        parameters = plugin("param").Param(system)

        def near(north, east, down):
            at = telemetry.position_velocity_ned().position
            return np.linalg.norm([at.north_m - north, at.east_m - east, at.down_m - down]) < 1

        assert {row.name for row in parameters.get_all_params().float_params} == set(PARAMETERS)
        parameters.set_param_float("NAV_RETURN", 4)
        eventually(telemetry.health_all_ok)
        action.arm()
        action.takeoff()
        eventually(lambda: telemetry.position().relative_altitude_m > 1.7 and telemetry.in_air())

        pilot = offboard.Offboard(system)
        pilot.set_position_ned(offboard.PositionNedYaw(4, -3, -4, 90))
        pilot.start()
        eventually(lambda: near(4, -3, -4))
        pilot.set_velocity_body(offboard.VelocityBodyYawspeed(2, 0, 0, 0))
        eventually(lambda: telemetry.velocity_ned().east_m_s > 1.7)
        assert telemetry.flight_mode().name == "OFFBOARD"
        pilot.stop()

        planner, home = mission.Mission(system), telemetry.home()
        planner.upload_mission(mission.MissionPlan([waypoint(home, 8, 0), waypoint(home, 8, 6)]))
        assert len(planner.download_mission().mission_items) == 2
        planner.start_mission()
        eventually(planner.is_mission_finished)
        eventually(lambda: (telemetry.position().longitude_deg - home.longitude_deg) * 75_520 > 5)

        action.return_to_launch()
        eventually(lambda: abs(telemetry.position().latitude_deg - home.latitude_deg) < 1e-5)
        action.land()
        eventually(lambda: not telemetry.armed())
        assert not telemetry.in_air()


def test_mavsdk_fences_streams_calibrates_and_moves_the_origin(program, emulate, free_udp_port):
    program("mavproxy.py")
    mavsdk, geofence = import_module("mavsdk"), plugin("geofence")
    kind = mavsdk.ComponentType.GROUND_STATION
    with mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(kind)) as sdk:
        sdk.add_any_connection(f"udpin://127.0.0.1:{free_udp_port}")
        emulate("--udp", f"127.0.0.1:{free_udp_port}")
        system = sdk.first_autopilot(30)
        action, telemetry = plugin("action").Action(system), plugin("telemetry").Telemetry(system)
        action.arm()  # Its examples do not wait for the vehicle to be ready.
        action.disarm()
        action.set_return_to_launch_altitude(22)
        assert plugin("param").Param(system).get_param_float("NAV_RETURN") == 22

        for stream in ("imu", "scaled_imu", "raw_imu", "odometry"):
            getattr(telemetry, f"set_rate_{stream}")(20)
        for reading, gravity in (
            (telemetry.imu, 9.8),
            (telemetry.scaled_imu, 9.8),
            (telemetry.raw_imu, 1000),
        ):
            eventually(
                lambda r=reading, g=gravity: abs(r().acceleration_frd.down_m_s2 / g + 1) < 0.1
            )

        home = telemetry.home()
        north, east = home.latitude_deg, home.longitude_deg
        corners = [
            geofence.Point(north + n, east + e)
            for n, e in ((1e-3, 0), (-1e-3, 1e-3), (-1e-3, -1e-3))
        ]
        mast = geofence.Circle(corners[0], 20, geofence.FenceType.EXCLUSION)
        fence = geofence.Geofence(system)
        fence.upload_geofence(geofence.GeofenceData([geofence.Polygon(corners)], [mast]))
        held = fence.download_geofence()
        assert (len(held.polygons[0].points), held.circles[0].radius) == (3, 20)

        action.set_gps_global_origin(north - 50 / 111_180, east, home.absolute_altitude_m)
        assert telemetry.get_gps_global_origin().latitude_deg < north
        eventually(lambda: abs(telemetry.odometry().position_body.x_m - 50) < 2)

        results, calibration = [], plugin("calibration").Calibration(system)
        calibration.calibrate_gyro_async(lambda result, *_: results.append(result.name))
        eventually(lambda: set(results) - {"NEXT"})
        assert results[-1] == "SUCCESS"


@contextmanager
def mavproxy(program, port, folder, modules):
    """Yields a function that types a line, `once` or again and again, until a text is shown."""
    command = [program("mavproxy.py"), "--master", f"udpin:127.0.0.1:{port}", "--nowait"]
    command += ["--default-modules", modules]
    environment, screen = {"HOME": str(folder), "PYTHONUNBUFFERED": "1"}, folder / "screen"
    with screen.open("w") as output:
        proxy = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=output, bufsize=0
        )

    def shows(text, typed=b"", once=b""):
        proxy.stdin.write(once)

        def seen():
            proxy.stdin.write(typed)
            time.sleep(0.3)
            return text in screen.read_text()

        eventually(seen, 60)
        return time.monotonic()

    try:
        yield shows
    finally:
        proxy.kill()
        proxy.wait()
        print(screen.read_text())


def test_mavproxy_fetches_sets_takes_off_and_returns(program, emulate, free_udp_port, tmp_path):
    emulate("--udp", f"127.0.0.1:{free_udp_port}")
    modules = "link,param,arm,mode,ftp,wp,fence,rally,cmdlong,battery"
    with mavproxy(program, free_udp_port, tmp_path, modules) as shows:
        connected = shows("Detected vehicle")
        assert shows(f"Received {len(PARAMETERS)} parameters") - connected < 9, (
            "FTP stalls for 11 s"
        )
        shows("NAV_SPEED = 3.5", b"param set NAV_SPEED 3.5\nparam fetch NAV_SPEED\n")
        shows("Mode LOITER")
        shows("ARMED", once=b"mode GUIDED\narm throttle\n")
        shows("Mode GUIDED", once=b"takeoff 3\n")
        shows("relative_alt : 2", b"status GLOBAL_POSITION_INT\n")
        shows("RTL> ", once=b"mode RTL\n")
        shows("DISARMED")
    assert "breach" not in (tmp_path / "screen").read_text()


@pytest.fixture
def logged_card(program, tmp_path):
    """The image of a card with two flights, and the bytes of the second's log."""
    program("mtype")
    card_image(tmp_path / "card.img")
    board = CardBoard(Volume(tmp_path / "card.img", start=8192))
    for _ in range(2):
        log_a_flight(board, 0.1)
    return board.volume.path, board.volume.read("LOG00002.ULG")


@contextmanager
def lossy_relay(port):
    """Yields an address whose datagrams go on to `port`, apart from one LOG_DATA in fifty."""
    station, pieces, done = ("127.0.0.1", port), count(1), Event()

    def carry():
        vehicle = None
        while not done.is_set():
            with suppress(TimeoutError):
                data, sender = relay.recvfrom(65536)
                if sender != station:
                    vehicle = sender
                if sender == station or data[7:8] != bytes([120]) or next(pieces) % 50:
                    relay.sendto(data, vehicle if sender == station else station)

    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.bind(("127.0.0.1", 0))
        relay.settimeout(0.1)
        (thread := Thread(target=carry)).start()
        try:
            yield f"127.0.0.1:{relay.getsockname()[1]}"
        finally:
            done.set()
            thread.join()
    assert next(pieces) > 200


def test_three_clients_download_a_log_over_a_link_that_loses_some(
    program, emulate, free_udp_port, logged_card, tmp_path, tercel
):
    card, log = logged_card
    with lossy_relay(free_udp_port) as address:
        emulate("--bare", "--udp", address, "--card", card)
        with mavproxy(program, free_udp_port, tmp_path, "link,log") as shows:
            shows(f"Log 1  numLogs 2 lastLog 1 size {len(log)}", b"log list\n")
            shows("Downloading log 1", b"log download 1 mavproxy.ulg\n")
            shows("Finished downloading")

        port = f"udpin:127.0.0.1:{free_udp_port}"
        listed = json.loads(tercel("log", "list", port, "--json").stdout)["logs"]
        assert listed[1] == {"id": 1, "size": len(log), "time": None}
        assert tercel("log", "download", port).stdout == "Wrote log-1.ulg\n"
        assert tercel("log", "download", port, "--all").stdout == "Wrote log-0.ulg\n"
        assert "Use 0 to 1" in tercel("log", "download", port, "--id", 3).stderr

        mavsdk, results = import_module("mavsdk"), []
        kind = mavsdk.ComponentType.GROUND_STATION
        with mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(kind)) as sdk:
            sdk.add_any_connection(f"udpin://127.0.0.1:{free_udp_port}")
            files = plugin("log_files").LogFiles(sdk.first_autopilot(30))
            _, newest = files.get_entries()
            path = str(tmp_path / "mavsdk.ulg")
            files.download_log_file_async(newest, path, lambda *x: results.append(x[0].name))
            eventually(lambda: "SUCCESS" in results)
    for name in "mavproxy.ulg", "log-1.ulg", "mavsdk.ulg":
        assert (tmp_path / name).read_bytes() == log, name
    assert tercel("replay", "log-1.ulg").returncode == 0


def test_mavproxy_signs(program, emulate, free_udp_port, tmp_path, monkeypatch):
    new_key(tmp_path / "my.key", "a-passphrase-for-tests")
    monkeypatch.setenv(KEY_VARIABLE, "my.key")
    emulate("--bare", "--udp", f"127.0.0.1:{free_udp_port}")
    with mavproxy(program, free_udp_port, tmp_path, "link,param,signing") as shows:
        shows("this port wants signing")
        shows("Setup signing key", b"signing key a-passphrase-for-tests\n")
        shows("NAV_SPEED = ", b"param fetch NAV_SPEED\n")
        shows("Signing key cleared", b"signing remove\n")


def test_mavproxy_sets_a_key_over_usb(program, emulate, free_udp_port, tmp_path):
    emulate("--bare", "--usb", "--udp", f"127.0.0.1:{free_udp_port}")
    with mavproxy(program, free_udp_port, tmp_path, "link,param,signing") as shows:
        shows("Detected vehicle")
        shows("Sent secret_key", b"signing setup a-passphrase-for-tests\n")
        shows("NAV_SPEED = ", b"param fetch NAV_SPEED\n")


def test_rotorpys_px4_bridge_flies_the_firmware(emulate, free_udp_port):
    from link.rotorpy_bridge import RotorPyBridge

    address = f"127.0.0.1:{free_udp_port}"
    with RotorPyBridge() as rotorpy, closing(open_port(f"udpin:{address}")) as port:
        emulate("--udp", address, "--tcp", rotorpy.address, "--pose", "--airframe", "hummingbird")
        link = Connection(port)
        link.wait_for_vehicle(30)

        def fly_for(seconds, every_tenth=lambda: None):
            end, deadline = rotorpy.time + seconds, time.monotonic() + 200
            while rotorpy.time < end:
                assert time.monotonic() < deadline
                stay(link, 0.1, every_tenth)

        def target():
            fields = (0b100111111000, 2, 1, -3, *[0] * 8)
            link.mav.set_position_target_local_ned_send(0, 1, 1, 1, *fields)

        fly_for(0.5)
        arm(link)
        run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, nan, nan, 2)
        fly_for(6, target)
        assert rotorpy.state["x"] == pytest.approx([0, 0, 2], abs=0.15)
        run_command(link, dialect.MAV_CMD_DO_SET_MODE, 1, 6, 0, nan)
        fly_for(6, target)
        print("east, north, up:", rotorpy.state["x"])
        assert rotorpy.state["x"] == pytest.approx([1, 2, 3], abs=0.15)


def test_a_sagging_battery_sets_off_the_emulated_vehicles_failsafe(
    emulate, free_udp_port, tmp_path
):
    sag = "faults.battery_sag = { at = 6, over = 2, cell = 3.3 }"
    (tmp_path / "sag.toml").write_text(f'version = 1\nbase = "gusty-circle"\nwind.speed = 2\n{sag}')
    address = f"127.0.0.1:{free_udp_port}"
    with closing(open_port(f"udpin:{address}")) as port:
        emulate("--udp", address, "--scenario", "sag.toml")
        link = Connection(port)
        link.wait_for_vehicle(30)
        while link.receive("LOCAL_POSITION_NED", 30).time_boot_ms < 4500:
            pass
        assert 15_000 < link.receive("SYS_STATUS", 10).voltage_battery < 17_000
        arm(link)
        run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, nan, nan, 3)
        eventually(lambda: "Failsafe: battery low" in link.receive("STATUSTEXT", 60).text)
