"""Installs the packages on a real node. `./dev e2e` runs it."""
