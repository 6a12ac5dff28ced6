"""Watches a live link: records it, measures it, and draws it in the terminal."""
