from tercel.hil.flight import fly
from tercel.hil.replay import replay


def test_a_free_running_flight_replays_from_its_cores_log_and_is_not_changed_by_it(tmp_path):
    flown = fly(duration=0.4, free_running=True, out=tmp_path)
    assert flown.info == fly(duration=0.4, free_running=True, files=False).info
    replayed = replay(tmp_path / "core.ulg")
    assert replayed.failure is None and abs(len(replayed.recorded) - 400) < 5
    assert replayed.recorded.outputs["motors"][:, :4].all()
