"""One module a subcommand, named after it, with a function `command`."""
