"""`cogpit export`."""

import io
import sys
from pathlib import Path

from cogpit.results.export import FORMATS, write_export
from cogpit.results.stored import open_stored
from cogpit.results.tables import TABLES


def export(folder: Path, table: str, form: str | None, out: Path | None) -> None:
    form = form or ("jsonl" if out and out.suffix.lower() == ".jsonl" else "csv")
    lines = FORMATS[form](TABLES[table](open_stored(folder)))
    if out:
        write_export(lines, out)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.writelines(lines)
    sys.stdout.flush()
