"""Why a script that exists may still not start."""

import shutil

_BOM = b"\xef\xbb\xbf"


def flaw_in_first_line(program: str) -> str:
    """What is wrong with the `#!` line of the program, and what to do. It is "" if nothing is, or there is none."""
    try:
        with open(shutil.which(program) or program, "rb") as file:  # noqa: PTH123
            line = file.readline(256)
    except OSError:
        return ""
    if line.startswith(_BOM + b"#!"):
        return "it begins with a byte-order mark; save it as UTF-8 without one"
    if not line.startswith(b"#!") or not (words := line[2:].decode(errors="replace").split()):
        return ""
    # After an option, the carriage return is the interpreter's business. After a name, it spoils the name.
    if line.endswith(b"\r\n") and not any(word.startswith("-") for word in words):
        return "its first line ends in CRLF, as Windows saves text; save it with LF line ends"
    if words[0].isascii() and not shutil.which(words[0]):
        return f"its first line names {words[0]}, which is not installed"
    return ""
