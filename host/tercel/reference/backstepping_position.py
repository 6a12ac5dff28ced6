"""backstepping on a world axis. See docs/reference/paper-laws.md."""

from tercel.reference.backstepping import BacksteppingChannel
from tercel.reference.rbf_channel import PositionChannel


class Law(BacksteppingChannel, PositionChannel):
    prefix = "BSP"
