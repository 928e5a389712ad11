"""`compare`, `league`, `study`, `improve` and `explain`. Each calls the library, with its flags as keywords."""

from typing import Any

from cogpit import api
from cogpit.cli.flags import assignments
from cogpit.cli.terminal import listening, print_json, print_report, tell
from cogpit.reports.shown import Shown, output_of


def call_library(function: str, flags: dict[str, Any]) -> bool:
    """Calls that function of `cogpit.api` with the flags, prints its result, and returns whether it finished."""
    as_json = flags.pop("as_json")
    if "settings" in flags:
        flags["settings"] = assignments(flags["settings"])
    with listening() as terminal:
        result: Shown = getattr(api, function)(**flags, progress=terminal)
    report, asides = output_of(result, as_json=as_json)
    for line in asides:
        tell(line)
    if as_json:
        print_json(result.to_dict())
    else:
        print_report(report)
    return not result.unfinished
