"""One module per subcommand, each with a function or a Typer group named `command`.

`tercel --help` imports every module, so each imports the library inside its function.
"""
