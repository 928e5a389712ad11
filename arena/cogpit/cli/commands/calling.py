"""Runs a command whose flags are the keywords of a function of the library."""

from typing import Any

import typer


def call_and_exit(function: str, flags: dict[str, Any]) -> None:
    """Calls that function of `cogpit.api` with the flags, prints the result, and exits: 0 on success, or else 1."""
    from cogpit.cli.library_calls import call_library

    raise typer.Exit(0 if call_library(function, flags) else 1)
