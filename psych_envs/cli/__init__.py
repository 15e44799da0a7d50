"""The `psych-envs` command: one thin module a subcommand."""
