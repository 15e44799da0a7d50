"""Launch files. There is no logic here."""
