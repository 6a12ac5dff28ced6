"""A simulated quad's flight, written as PX4 or ArduPilot would have logged it."""

import struct

import numpy as np
from support.sample_logs import ulog_message

from tercel.signals import euler_degrees

# Roll, pitch and yaw for each motor of a quad X: front right, rear left, front left, rear right.
SIGNS = np.array([[-1, 1, 1], [1, -1, 1], [1, 1, -1], [-1, -1, -1]])


def _micros(flight):
    return (5e6 + np.arange(len(flight)) * 1e6 / flight.rate_hz).round().astype("<u8")


def _rows(header, stamps, table):
    table = np.reshape(table, (len(stamps), -1))
    layout = [("header", "u1", len(header)), ("time", "<u8"), ("values", "<f4", (table.shape[1],))]
    rows = np.zeros(len(stamps), layout)
    rows["header"], rows["time"], rows["values"] = list(header), stamps, table
    return rows.tobytes()


def write_px4(path, flight, imu_every=2):
    """With THR_MDL_FAC = 0, so a motor's command is what the allocator gives it."""
    motors, stamps = flight.output("motors")[:, :4], _micros(flight)
    thrust = -motors.mean(axis=1, keepdims=True) * [0, 0, 1]
    imu = {"gyro_rad": flight.input("gyro"), "accelerometer_m_s2": flight.input("accelerometer")}
    topics = {
        "vehicle_torque_setpoint": ({"xyz": motors @ SIGNS / 4 / [0.7071, 0.7071, 1]}, 1),
        "vehicle_thrust_setpoint": ({"xyz": thrust}, 1),
        "vehicle_angular_velocity": ({"xyz": flight.input("gyro")}, 1),
        "sensor_combined": (imu, imu_every),
        "actuator_motors": ({"control": motors}, 10),
        "vehicle_attitude": ({"q": flight.attitude}, 4),
        "vehicle_attitude_setpoint": ({"q_d": flight.input("setpoint_attitude")}, 4),
    }

    formats, data = b"", b""
    for number, (name, (fields, every)) in enumerate(topics.items()):
        table = np.hstack(list(fields.values()))
        layout = "".join(f"float[{values.shape[1]}] {field};" for field, values in fields.items())
        width = table.shape[1]
        formats += ulog_message("F", f"{name}:uint64_t timestamp;{layout}".encode())
        data += ulog_message("A", struct.pack("<BH", 0, number) + name.encode())
        header = struct.pack("<HBH", 10 + 4 * width, ord("D"), number)
        kept = np.delete(np.arange(0, len(flight), every), np.s_[500:540])  # a dropout
        data += _rows(header, stamps[kept], table[kept])
    path.write_bytes(b"ULog\x01\x12\x35\x01" + bytes(8) + formats + data)


def write_ardupilot(path, flight, imu_every=16):
    """Three runs of SystemID mode, each with the excitation of one axis as its chirp."""
    expo, low, high = 0.65, 0.15, 0.95
    spin = (flight.output("motors")[:, :4] - low) / (high - low)
    thrust = expo * spin**2 + (1 - expo) * spin
    stamps, ticks = _micros(flight), np.arange(len(flight))
    axis = ticks * 3 // len(ticks)
    starts = np.searchsorted(axis, range(3))
    chirp = (flight.output("applied") - flight.output("torque"))[ticks, axis]
    rates = [np.degrees(flight.input("gyro")), thrust @ SIGNS / 2, thrust.mean(axis=1)]
    angles = [euler_degrees(q) for q in (flight.output("reference"), flight.attitude)]
    for table in angles:
        table[:, 2] %= 360
    imu = np.hstack([flight.input("gyro"), flight.input("accelerometer")])
    messages = {
        "RATE": ("R,P,Y,ROut,POut,YOut,AOut", stamps, np.column_stack(rates)),
        "ATT": ("DesRoll,DesPitch,DesYaw,Roll,Pitch,Yaw", stamps, np.hstack(angles)),
        "IMU": ("GyrX,GyrY,GyrZ,AccX,AccY,AccZ", stamps[::imu_every], imu[::imu_every]),
        "RCOU": ("C1,C2,C3,C4", stamps[::10], 1000 + 1000 * flight.output("motors")[::10, :4]),
        "SIDD": ("Targ", stamps, chirp),
        "SIDS": ("Ax", stamps[starts], [10, 11, 12]),
    }

    def define(number, name, codes, columns):
        size = 3 + struct.calcsize("<" + codes.replace("N", "16s"))
        texts = (text.encode() for text in (name, codes, f"TimeUS,{columns}"))
        return b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, size, *texts)

    contents = define(9, "PARM", "QNf", "Name,Value")
    for name, value in {"MOT_THST_EXPO": expo, "MOT_SPIN_MIN": low, "MOT_SPIN_MAX": high}.items():
        contents += b"\xa3\x95\x09" + struct.pack("<Q16sf", 0, name.encode(), value)
    for number, (name, (columns, times, table)) in enumerate(messages.items(), start=10):
        contents += define(number, name, "Q" + "f" * len(columns.split(",")), columns)
        contents += _rows(bytes([0xA3, 0x95, number]), times, table)
    path.write_bytes(contents)
