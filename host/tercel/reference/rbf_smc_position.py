"""rbf-smc on a world axis. See docs/reference/paper-laws.md."""

from tercel.reference.rbf_channel import PositionChannel
from tercel.reference.rbf_smc import RbfChannel


class Law(RbfChannel, PositionChannel):
    prefix = "RBFP"
