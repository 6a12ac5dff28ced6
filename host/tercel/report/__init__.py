"""Self-contained HTML reports: `page` and `charts` are the pieces, `flight` is a flight's page."""
