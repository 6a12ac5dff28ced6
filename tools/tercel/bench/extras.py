"""The optional packages that benchmarks use, and what to say when one is missing."""

from importlib.util import find_spec

_EXTRA_OF_MODULE = {"capstone": "bench", "l2f": "l2f", "MAVProxy": "stations", "rotorpy": "peers"}


def installed(module: str) -> bool:
    return find_spec(module) is not None


def install_command(module: str) -> str:
    return f"pip install 'tercel[{_EXTRA_OF_MODULE[module]}]'"


def absent_peer(name: str, module: str) -> str:
    """What stands in the peer's column when the peer is not installed."""
    return f"{name} is missing: {install_command(module)}"
