"""Reads an entrant's Dockerfile, and writes out only what is known to stay within its own files.

Docker is given that new text and never the entrant's, so the two cannot read it differently.
"""

import io
import json
import re
from collections.abc import Collection

from dockerfile_parse import DockerfileParser

from cogpit_referee.mistakes import Mistake

MOST_BYTES = 64 * 1024
OUR_IMAGES = ("cogpit:latest", "cogpit-player:latest", "scratch:latest")

# These name no image, file or address outside the build.
_HARMLESS = {
    *("ARG", "CMD", "ENTRYPOINT", "ENV", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER"),
    *("SHELL", "STOPSIGNAL", "USER", "VOLUME", "WORKDIR"),
}
_FLAG_OF_A_COPY = re.compile(r"--link|--(chown|chmod)=[\w:.${}-]+", re.ASCII)
_FROM = re.compile(
    r"(?:--platform=(?P<platform>\S+)\s+)?(?P<image>\S+)(?:\s+as\s+(?P<name>\S+))?", re.IGNORECASE
)
_IMAGE = re.compile(r"[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?", re.ASCII)
_LOCAL_PATH = re.compile(r"[\w./*?-]+(?<!\.git)")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_HEREDOC = re.compile(r"(?:^|\s)\d*<<-?\s*[\"']?[A-Za-z_]")
_DIRECTIVE = re.compile(r"(syntax|escape)\s*=\s*(.*?)\s*", re.IGNORECASE)
_USUAL_DIRECTIVES = re.compile(r"(docker\.io/)?docker/dockerfile(:1[.\d]*)?|\\")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def sealed(dockerfile: bytes, base_images: Collection[str]) -> str:
    """Returns a safe rewrite of an entrant's Dockerfile, or raises a Mistake that says which line is refused."""
    if len(dockerfile) > MOST_BYTES:
        raise Mistake(f"its Dockerfile is over the limit of {MOST_BYTES // 1024} KiB")
    try:
        text = dockerfile.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Mistake("its Dockerfile is not UTF-8 text") from None
    if _CONTROL.search(text):
        raise Mistake("its Dockerfile contains a control character")
    rewriter, lines = _Rewriter(base_images), []
    # A blank line may stand inside a continued instruction, which the parser would take for its end.
    # The blank lines that are appended end an instruction that continues to the end of the file.
    parser = DockerfileParser(fileobj=io.BytesIO(re.sub(r"(?m)^[ \t]*$", "#", text).encode() + b"\n\n"))
    for step in parser.structure:
        try:
            lines.append(rewriter.line_for(step["instruction"], step["value"].strip()))
        except Mistake as why:
            raise Mistake(f"line {step['startline'] + 1} of its Dockerfile is refused: {why}") from None
    if not any(line.startswith("FROM") for line in lines):
        raise Mistake("its Dockerfile has no FROM")
    return "".join(f"{line}\n" for line in lines if line)


def images_in(sealed_dockerfile: str) -> list[str]:
    """Returns each image that a sealed Dockerfile names, with its tag."""
    names = re.findall(r"(?m)^(?:FROM |COPY (?:--\S+ )*?--from=)(?!stage-\d+ )(\S+)", sealed_dockerfile)
    return list(dict.fromkeys(name if ":" in name.rpartition("/")[2] else f"{name}:latest" for name in names))


class _Rewriter:
    """Rewrites an entrant's Dockerfile into a safe one. It renames the stages, so that none can pass for an image."""

    def __init__(self, base_images: Collection[str]) -> None:
        self._base_images = base_images
        # For each stage so far, the name that the entrant gave it, or "".
        self._stages: list[str] = []
        self._arguments: dict[str, str] = {}

    def line_for(self, instruction: str, value: str) -> str:
        """Returns the rewritten instruction, or "" for a comment. Raises a Mistake if it is not allowed."""
        if instruction == "COMMENT":
            if (directive := _DIRECTIVE.fullmatch(value)) and not _USUAL_DIRECTIVES.fullmatch(directive[2]):
                raise Mistake(f"a Dockerfile may not choose its own {directive[1].lower()} directive")
            return ""
        if value.endswith("\\") or (instruction in ("RUN", "COPY", "ADD") and _HEREDOC.search(value)):
            raise Mistake(
                "heredocs, and two backslashes at the end of a line, are not supported. Put the text in a file"
            )
        if instruction == "FROM":
            return self._from(value)
        if instruction in ("COPY", "ADD"):
            return self._copy(instruction, value)
        if instruction == "RUN" and value.startswith("--"):
            raise Mistake("RUN may not have any flag, such as --mount or --network")
        if instruction not in (*_HARMLESS, "RUN"):
            raise Mistake(f"{instruction[:20]!r} is not allowed")
        if instruction == "ARG" and not self._stages:
            name, _, default = value.partition("=")
            self._arguments[name] = default.strip("\"'")
        return f"{instruction} {value}"

    def _from(self, value: str) -> str:
        if not (found := _FROM.fullmatch(value)):
            raise Mistake("write FROM IMAGE, or FROM IMAGE AS NAME")
        image = _VARIABLE.sub(lambda name: self._arguments.get(name[1] or name[2], name[0]), found["image"])
        # The platform is left out, since a seat runs on the engine's own.
        line = f"FROM {self._source(image, self._stages)} AS stage-{len(self._stages)}"
        self._stages.append((found["name"] or "").lower())
        return line

    def _copy(self, instruction: str, value: str) -> str:
        flags = []
        while value.startswith("--"):
            flag, *rest = value.split(maxsplit=1)
            value = "".join(rest)
            if instruction == "COPY" and flag.startswith("--from="):
                flag = f"--from={self._source_of_a_copy(flag.removeprefix('--from='))}"
            elif not _FLAG_OF_A_COPY.fullmatch(flag):
                raise Mistake(f"{instruction} may not have the flag {flag[:40]!r}")
            flags.append(flag)
        if instruction == "ADD" and not all(map(_LOCAL_PATH.fullmatch, _words_of(value)[:-1])):
            raise Mistake("ADD may take only plain paths of the entry's own files. Use COPY instead")
        return " ".join([instruction, *flags, value])

    def _source_of_a_copy(self, name: str) -> str:
        earlier = self._stages[:-1]
        if name in map(str, range(len(earlier))):
            return f"stage-{name}"
        return self._source(name, earlier)

    def _source(self, name: str, stages: list[str]) -> str:
        if name and name.lower() in stages:
            return f"stage-{stages.index(name.lower())}"
        short = name.removeprefix("docker.io/").removeprefix("library/")
        repository, _, tag = short.partition(":")
        is_listed = {repository, f"{repository}:{tag or 'latest'}"} & {*OUR_IMAGES, *self._base_images}
        if name in self._base_images or (is_listed and _IMAGE.fullmatch(short)):
            return short
        if "@" in name:
            raise Mistake("name the image by its tag. A digest (@sha256:...) is not allowed")
        allowed = ", ".join([*(ours.removesuffix(":latest") for ours in OUR_IMAGES), *self._base_images])
        raise Mistake(
            f"it names the image {name[:80]!r}. "
            f"A Dockerfile may name only its own earlier stages and these images: {allowed}"
        )


def _words_of(value: str) -> list[str]:
    """Returns an instruction's arguments, whether they are written as a JSON list or as plain words."""
    try:
        words = json.loads(value)
    except (ValueError, RecursionError):
        return value.split()
    return list(map(str, words)) if isinstance(words, list) else value.split()
