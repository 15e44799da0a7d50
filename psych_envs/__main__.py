"""`python -m psych_envs` is the `psych-envs` command."""

from psych_envs.cli.main import main

if __name__ == "__main__":
    main()
