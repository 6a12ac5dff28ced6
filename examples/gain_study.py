"""How one gain of a law trades error against actuator activity."""

from tercel.hil.simulation import simulate

for gain in (10, 20, 40, 80):
    gains = {"LAG_K_R": gain, "LAG_K_P": gain}
    info = simulate("attitude", "it2-lag", gains=gains, duration=10, record=False).info
    print(f"LAG_K {gain}: {info['attitude_rms_deg']:.3f} deg, {info['activity_pct']:.2f} % busy")
