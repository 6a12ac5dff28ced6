"""Whether each stick is on its channel, and whether a lost transmitter is noticed."""

from collections.abc import Iterator

from tercel.doctor.powerup.session import TIMEOUT_S, Check, Session, verdict

_STICKS = {
    "Roll stick": "Push the roll stick fully RIGHT.",
    "Pitch stick": "Push the pitch stick fully FORWARD.",
    "Throttle stick": "Push the throttle fully UP.",
    "Yaw stick": "Push the yaw stick fully RIGHT.",
}
_MOVE_US = 300
_RECEIVERS = {"io": "on the RC connector", "crsf": "CRSF"}


def _await_move(session: Session, resting: list[int], done: set[int]) -> tuple[int, int] | None:
    """The index of the first channel to move, and by how much."""
    for reading in session.watch():
        moves = [
            (index, now - then)
            for index, (now, then) in enumerate(zip(reading.channels, resting, strict=True))
            if index not in done and abs(now - then) >= _MOVE_US
        ]
        if moves:
            return max(moves, key=lambda move: abs(move[1]))
    return None


def check_radio(session: Session) -> Iterator[Check]:
    question = "Check the radio? First turn it on, centre the sticks and pull the throttle down."
    if not session.owner.confirm(question):
        yield Check("Radio", "skipped", "not asked for")
        return
    reading = session.read()
    if reading.receiver == "none":
        yield Check("Radio", "failed", "no receiver is heard. Check its cable and its binding.")
        return
    yield Check(
        "Radio",
        "ok",
        f"{_RECEIVERS[reading.receiver]}, {sum(map(bool, reading.channels))} channels",
    )

    done: set[int] = set()
    for wanted, (name, instruction) in enumerate(_STICKS.items()):
        session.owner.tell(instruction)
        move = _await_move(session, reading.channels, done)
        if move is None:
            yield Check(name, "failed", f"no channel moved by {_MOVE_US} us in {TIMEOUT_S:g} s")
            continue
        index, change = move
        done.add(index)
        detail = f"channel {index + 1} {'rose' if change > 0 else 'fell'}"
        cure = f"Set the transmitter so that this raises channel {wanted + 1}."
        yield verdict(name, index == wanted and change > 0, detail, cure)

    session.owner.tell("Pull the throttle down and switch the transmitter OFF.")
    if any(reading.receiver == "none" for reading in session.watch()):
        yield Check("Radio loss", "ok", "the board noticed")
    else:
        cure = 'Set the receiver\'s failsafe to "no pulses" or "cut".'
        yield Check("Radio loss", "failed", f"the receiver still sends channels. {cure}")
