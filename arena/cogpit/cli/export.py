"""`cogpit export`."""

import io
import sys
from pathlib import Path

from cogpit.reports.export import FORMATS, format_for, write_export
from cogpit.reports.stored import open_stored
from cogpit.reports.tables import TABLES


def export(folder: Path, table: str, form: str | None, out: Path | None) -> None:
    lines = FORMATS[form or format_for(out)](TABLES[table](open_stored(folder)))
    if out:
        write_export(lines, out)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.writelines(lines)
    sys.stdout.flush()
