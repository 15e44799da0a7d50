"""One folder an environment; `psych_envs.catalog` lists them."""
