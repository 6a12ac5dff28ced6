"""Build-time generators. They import nothing from the `tercel` package."""
