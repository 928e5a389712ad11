"""Prints what a command gives, as a report or as JSON."""

from cogpit.cli.terminal import print_json, print_report
from cogpit.reports.result import Shown, report_of


def print_shown(shown: Shown, as_json: bool) -> None:
    if as_json:
        print_json(shown.to_dict())
    else:
        print_report(report_of(shown))
