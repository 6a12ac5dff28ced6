"""t1-smc: it2-smc with no uncertainty in its sets' means. See docs/reference/paper-laws.md."""

from tercel.reference import it2_smc


class Law(it2_smc.Law):
    spread = 0.0
    exact = False
