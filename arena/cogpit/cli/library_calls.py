"""`compare`, `league`, `study`, `improve`, `explain` and `cases`. Each passes its flags to the library."""

from typing import Any

from cogpit import api
from cogpit.cli.flags import assignments
from cogpit.cli.terminal import listening, print_json, print_report, tell
from cogpit.reports.shown import Shown, output_of
from cogpit_referee.mistakes import Mistake


def call_library(function: str, flags: dict[str, Any]) -> bool:
    """Calls that function of `cogpit.api` with the flags, prints its result, and returns whether it succeeded."""
    as_json, as_markdown = flags.pop("as_json"), flags.pop("as_markdown", False)
    if as_json and as_markdown:
        raise Mistake("give --json or --markdown, not both")
    if "settings" in flags:
        flags["settings"] = assignments(flags["settings"])
    if "cell" in flags:
        flags["cell"] = assignments(flags["cell"], "--cell")
    with listening() as terminal:
        result: Shown = getattr(api, function)(**flags, progress=terminal)
    return print_result(result, as_json=as_json, as_markdown=as_markdown)


def print_result(result: Shown, *, as_json: bool, as_markdown: bool = False) -> bool:
    """Prints the result, and returns whether it is finished and fails no gate."""
    report, asides = output_of(result, as_json=as_json)
    for line in asides:
        tell(line)
    if as_json:
        print_json(result.to_dict())
    elif as_markdown:
        print(result.to_markdown())
    else:
        print_report(report)
    return not (result.unfinished or result.failure)
