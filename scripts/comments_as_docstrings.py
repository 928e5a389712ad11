"""Lets the site's Python reference show the comment above an attribute as that attribute's description."""

from itertools import takewhile

import griffe


class CommentsAsDocstrings(griffe.Extension):
    def on_attribute_instance(self, *, attr, **_):
        above = (line.strip() for line in reversed(attr.module.lines[: attr.lineno - 1]))
        comment = [line.removeprefix("# ") for line in takewhile(lambda line: line.startswith("#"), above)]
        if comment and not attr.docstring:
            attr.docstring = griffe.Docstring(" ".join(reversed(comment)), parent=attr)
