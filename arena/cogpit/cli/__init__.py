"""The command line: the only code that prints. A command's module is imported on use, so that `--help` is quick."""

from cogpit.cli.exits import main, run

__all__ = ["main", "run"]
