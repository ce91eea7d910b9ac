"""Reads the declarations in horae's public headers, each with the comments that describe it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

COMMENT = r"/\*(?:(?!\*/).)*\*/"
# Each piece of a header starts at the margin. The closing brace of a body does too.
PIECE = re.compile(
    rf"""^(?: (?P<comment>{COMMENT})
            | (?P<directive>\#(?:\\\n|[^\n])*)
            | (?P<ignored>HORAE_(?:BEGIN|END)_API|//[^\n]*)
            | (?P<code>\w[^;{{]*(?:;|\{{.*?^\}}[^\n]*)) )""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# What only C++ sees, and the directives that define nothing.
UNREAD = re.compile(
    r'^extern "C\+\+" \{.*?^\}$|(?<=\S)\s+HORAE_ZERO_(?=[;,])|^#(?!define)[^\n]*\n',
    re.DOTALL | re.MULTILINE,
)
FOR_PROGRAMS = re.compile(r"(?!HORAE_(BEGIN_API|END_API|MUST_CHECK))(horae|HORAE)_\w+(?<!_)")
MEMBER = rf"(?P<above>{COMMENT})?\s*(?P<code>\w[^@]*)@[ ]*(?P<beside>{COMMENT})?"


class Kind(Enum):
    FUNCTION = auto()
    MACRO = auto()  # one that takes arguments
    CONSTANT = auto()
    TYPE = auto()  # one whose members are public
    HANDLE = auto()  # a type whose members are not


@dataclass
class Member:
    code: str
    comment: str


@dataclass
class Declaration:
    kind: Kind
    name: str
    code: str  # on one line, and without a body
    members: list[Member] = field(default_factory=list)
    must_check: bool = False


@dataclass
class Header:
    name: str  # as a program includes it
    comment: str


@dataclass(eq=False)
class Group:
    """Declarations that share a comment."""

    header: Header
    declarations: list[Declaration]
    comment: str
    preface: str  # a comment that stands alone above a run of calls, and applies to each

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.declarations]

    @property
    def is_type(self) -> bool:
        return self.declarations[0].kind in (Kind.TYPE, Kind.HANDLE)


def prose(comment: str | None) -> str:
    """Strips a comment of its marks and its margin."""
    return re.sub(r"\n *\* ?", "\n", (comment or "")[2:-2]).strip()


def one_line(code: str) -> str:
    return " ".join(code.split())


def members(body: str, separator: str) -> list[Member]:
    pattern = MEMBER.replace("@", separator)
    found = [
        Member(one_line(each["code"]), prose(each["above"] or each["beside"]))
        for each in re.finditer(pattern, body, re.DOTALL)
    ]
    return [each for each in found if not each.comment.startswith("Never used")]


def parse_directive(text: str) -> Declaration | None:
    found = re.match(r"#define (\w+)(\(.*?\))? +(\S.*)", one_line(text.replace("\\\n", "")))
    if not found:
        return None
    name, parameters, value = found.groups()
    if parameters:
        return Declaration(Kind.MACRO, name, f"#define {name}{parameters}")
    return Declaration(Kind.CONSTANT, name, f"#define {name} {value}")


def parse_code(text: str) -> Declaration:
    if found := re.fullmatch(r"(typedef (\w+).*?)\{(.*)\} (\w+);", text, re.DOTALL):
        start, keyword, body, name = found.groups()
        code = f"{start}{{ ... }} {name};"
        return Declaration(Kind.TYPE, name, code, members(body, "," if keyword == "enum" else ";"))
    if found := re.fullmatch(r"(?:typedef )?struct (?:\w+ )?(\w+);", text):
        return Declaration(Kind.HANDLE, found[1], text)
    prototype = one_line(re.split("[{;]", text)[0])
    if found := re.fullmatch(r"(HORAE_MUST_CHECK )?(?:static |inline )*(.*?(\w+)\(.*)", prototype):
        return Declaration(Kind.FUNCTION, found[3], found[2] + ";", must_check=bool(found[1]))
    raise ValueError(f"cannot make a manual page from: {text}")


def paragraphs(text: str) -> Iterator[list[re.Match[str]]]:
    """Yields each run of pieces that has no blank line in it."""
    run: list[re.Match[str]] = []
    for piece in PIECE.finditer(text):
        if run and text.count("\n", run[-1].end(), piece.start()) > 1:
            yield run
            run = []
        run.append(piece)
    yield run


def declarations(run: list[re.Match[str]]) -> list[Declaration]:
    parsed = (
        parse_code(piece[0]) if piece["code"] else parse_directive(piece[0])
        for piece in run
        if piece["code"] or piece["directive"]
    )
    return [each for each in parsed if each and FOR_PROGRAMS.fullmatch(each.name)]


def read_header(path: Path) -> tuple[Header, list[Group]]:
    first, *rest = paragraphs(UNREAD.sub("", path.read_text(encoding="utf-8")))
    header = Header(f"horae/{path.name}", prose(first[0]["comment"]))
    groups: list[Group] = []
    preface, after_inline = "", False
    for run in rest:
        comment, declared = prose(run[0]["comment"]), declarations(run)
        inline = run[-1][0].startswith("inline ")
        if comment and len(run) == 1:
            preface = comment
        elif inline and after_inline and not comment:
            # Their bodies keep inline functions apart, even when they share a comment.
            groups[-1].declarations += declared
        elif declared and declared[0].kind is Kind.HANDLE:
            groups += [Group(header, [each], comment, "") for each in declared]
        elif declared:
            preface = preface if declared[0].kind is Kind.FUNCTION else ""
            groups.append(Group(header, declared, comment, preface))
        after_inline = inline
    return header, groups
