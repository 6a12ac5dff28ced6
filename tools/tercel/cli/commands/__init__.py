"""One module per subcommand, each with a function or a Typer group named `command`.

Every module is imported at start-up, so each imports the library inside its function.
"""
