"""Stock PX4 and ArduCopter, flying Tercel's plant. docs/guide/stock.md says how they are joined."""
