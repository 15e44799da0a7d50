"""One folder for each environment; `psych_envs.catalog` lists them."""
