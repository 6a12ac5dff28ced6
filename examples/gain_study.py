"""How one gain of a law trades error against actuator activity."""

import tercel

for gain in (10, 20, 40, 80):
    gains = {"LAG_K_R": gain, "LAG_K_P": gain}
    flight = tercel.simulate("attitude", "it2-lag", gains=gains, duration=10, record=False)
    print(f"LAG_K {gain}: {flight.attitude_rms_deg:.3f} deg, {flight.activity_pct:.2f} % activity")
