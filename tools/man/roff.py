"""Sets the headers' comments and declarations in the man(7) macros."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Iterator

from headers import Declaration, Kind

# What fits on an 80-column terminal, inside a section's indent.
WIDTH = 71
ESCAPES = str.maketrans(
    {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti"}
)
MARKED = re.compile(r"(`[^`]+`|<horae/[\w.]+>|\b(?:horae|HORAE)_\w+)")


def literal(code: str) -> str:
    """Escapes code, so that it can be searched for and pasted."""
    return code.translate(ESCAPES)


def bold(code: str) -> str:
    return rf"\fB{literal(code)}\fR"


def reference(name: str, section: int = 3) -> str:
    return f"{bold(name)}({section})"


def sentences(text: str, elsewhere: Collection[str]) -> str:
    """Sets prose as one line. The names in `elsewhere` become references to their own pages."""

    def mark(piece: str) -> str:
        if piece.startswith("`"):
            return rf"\fI{literal(piece[1:-1])}\fR"
        return reference(piece) if piece in elsewhere else bold(piece)

    def plain(piece: str) -> str:
        return re.sub(r"(?<!\w)-(?=\w)", r"\\-", piece.replace("\\", r"\e").replace("~", r"\(ti"))

    pieces = MARKED.split(" ".join(text.split()))
    line = "".join(mark(each) if odd % 2 else plain(each) for odd, each in enumerate(pieces))
    return r"\&" + line if line.startswith((".", "'")) else line


def comment(text: str, elsewhere: Collection[str], between: str = ".PP") -> Iterator[str]:
    """Sets a comment's paragraphs. An indented one is a list, or a table with two columns."""
    for index, paragraph in enumerate(filter(None, text.split("\n\n"))):
        if not paragraph.startswith("  "):
            yield from [between] if index else []
            yield sentences(paragraph, elsewhere)
            continue
        for row in re.split(r"\n(?=  \S)", paragraph):
            row = row.strip()
            if row.startswith("- "):
                yield from (r".IP \(bu 2", sentences(row[2:], elsewhere))
            else:
                term, *meaning = re.split(r" {2,}", row)
                yield from (".TP", bold(term), sentences(" ".join(meaning), elsewhere))


def synopsis(declaration: Declaration) -> Iterator[str]:
    """Sets a declaration in lines that fit, with the names of its parameters in italics."""
    if declaration.kind not in (Kind.FUNCTION, Kind.MACRO):
        lines = textwrap.wrap(declaration.code, WIDTH - 2, subsequent_indent="    ")
        yield from map(bold, " \\\n".join(lines).splitlines())
        return
    start, _, rest = declaration.code.partition("(")
    # A comma between parameters is not inside those of a function pointer.
    parameters = re.split(r"(?<=,) (?![^(]*\)[,)])", rest)
    lines, indent = [start + "("], len(start) + 1
    if indent + max(map(len, parameters)) > WIDTH:
        indent = 4
        lines.append(" " * indent)
    lines[-1] += parameters[0]
    for parameter in parameters[1:]:
        if len(lines[-1]) + 1 + len(parameter) > WIDTH:
            lines.append(" " * indent + parameter)
        else:
            lines[-1] += " " + parameter
    for line in lines:
        yield re.sub(r"\b(?!void\b)(\w+)(?=(\[\])?[,)])", r"\\fI\1\\fB", bold(line))
