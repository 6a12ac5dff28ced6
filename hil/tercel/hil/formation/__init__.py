"""Several vehicles, each with its own firmware, over a modelled radio.

See docs/guide/formations.md.
"""
