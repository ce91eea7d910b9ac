"""Writes the manual pages of section 3 from the public headers, in a folder for each library.

usage: generate.py VERSION FOLDER HEADER...
"""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import roff
from headers import Group, Header, Kind, read_header

TABLE = Path(__file__).with_name("pages.txt")
UMBRELLA = "horae/horae.h"
# Nearly every call has these, so their pages are referred to rather than repeated.
EVERYWHERE = ("horae_status", "horae_duration")
NAME = re.compile(r"\b(?:horae|HORAE)_\w+")


@dataclass(eq=False)
class Page:
    groups: list[Group]
    summary: str

    @property
    def names(self) -> list[str]:
        return unique(name for group in self.groups for name in group.names)

    @property
    def header(self) -> Header:
        return self.groups[0].header


def unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def is_described(group: Group) -> bool:
    return bool(group.comment or group.declarations[0].members)


def first_sentence(group: Group) -> str:
    text = re.split(r"[.;:](?: |$)", " ".join(group.comment.replace("`", "").split()))[0]
    if not text:
        sys.exit(f"{group.names[0]} needs a comment, or a line in {TABLE}")
    return text[0].lower() + text[1:] if text[1].islower() else text


def arrange(groups: list[Group]) -> list[Page]:
    """Puts each group on one page."""
    pages = []
    for line in TABLE.read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        names, summary = line.split(" - ")
        page = Page([], summary)
        for name in names.split(", "):
            if not any(name in group.names for group in groups):
                sys.exit(f"{TABLE} has {name} twice, or no header declares it")
            shared = set(next(group.names for group in groups if name in group.names))
            page.groups += [group for group in groups if shared & set(group.names)]
            groups = [group for group in groups if group not in page.groups]
        pages.append(page)
    return pages + [Page([group], first_sentence(group)) for group in groups]


class Manual:
    def __init__(self, version: str, paths: list[Path]) -> None:
        read = [read_header(path) for path in paths]
        self.version = version
        self.headers = {header.name: header for header, _ in read}
        self.umbrella = next(path for path in paths if path.match(UMBRELLA)).read_text("utf-8")
        groups = [group for _, each in read for group in each]
        self.types = {group.names[0]: group for group in groups if group.is_type}
        self.pages = arrange(groups)
        self.page_of = {name: page for page in self.pages for name in page.names}

    def library(self, header: Header) -> str:
        """A header that the umbrella leaves out is that of an engine, and named after it."""
        return "horae" if f"<{header.name}>" in self.umbrella else f"horae-{Path(header.name).stem}"

    def opening(self, names: list[str], summary: str, library: str) -> Iterator[str]:
        yield f'.TH {names[0].upper()} 3 "" "horae {self.version}" "Library Functions Manual"'
        yield from (".nh", ".ad l", ".SH NAME", rf"{', '.join(names)} \- {summary}")
        flags = roff.bold(" ".join(unique([f"-l{library}", "-lhorae"])))
        yield ".SH LIBRARY"
        yield rf"Link with {flags}, or ask pkg\-config for {roff.bold(library)}."

    def describe(self, group: Group, elsewhere: set[str]) -> Iterator[str]:
        yield from roff.comment(group.comment, elsewhere)
        for member in group.declarations[0].members:
            yield from (".TP" if member.comment else ".PP", roff.bold(member.code))
            yield from roff.comment(member.comment, elsewhere, between=".IP")

    def synopsis(self, page: Page, subjects: list[Group]) -> Iterator[str]:
        core = self.library(page.header) == "horae"
        yield from (".SH SYNOPSIS", ".nf")
        yield roff.bold(f"#include <{UMBRELLA if core else page.header.name}>")
        shown = set()
        for group in subjects:
            # A macro that stands in for a function of the same name is not shown again.
            new = [each for each in group.declarations if each.name not in shown]
            shown.update(group.names)
            yield from [".PP"] if new else []
            for declaration in new:
                yield from roff.synopsis(declaration)
        yield ".fi"

    def description(self, page: Page, subjects: list[Group], elsewhere: set[str]) -> Iterator[str]:
        yield ".SH DESCRIPTION"
        # Many comments lean on their declaration, and do not start by saying what it is for.
        if not subjects[0].comment.lower().startswith(page.summary.split()[0]):
            yield roff.sentences(page.summary[0].upper() + page.summary[1:] + ".", elsewhere)
            yield from [".PP"] if len(subjects) == 1 and subjects[0].comment else []
        for group in filter(is_described, subjects):
            if len(subjects) > 1:
                call = group.declarations[0].kind in (Kind.FUNCTION, Kind.MACRO)
                yield ".SS " + ", ".join(name + "()" * call for name in group.names)
            yield from self.describe(group, elsewhere)

    def render(self, page: Page) -> Iterator[str]:
        # A page that starts with a call keeps its types for a section of their own.
        subjects = [each for each in page.groups if page.groups[0].is_type or not each.is_type]
        declarations = [each for group in subjects for each in group.declarations]
        used = unique(NAME.findall(" ".join(each.code for each in declarations)) + page.names)
        types = [self.types[name] for name in used if name in self.types and name not in EVERYWHERE]
        types = [group for group in types if group not in subjects and is_described(group)]
        here = page.names + [group.names[0] for group in types]
        elsewhere = {name for name in self.page_of if name not in here and name.islower()}

        body = [*self.synopsis(page, subjects), *self.description(page, subjects, elsewhere)]
        if checked := [roff.bold(each.name) + "()" for each in declarations if each.must_check]:
            body += [".SH RETURN VALUE", f"It is a bug to ignore the result of {either(checked)},"]
            body += ["and the compiler warns of it."]
            if "horae_status" in used:
                body += [roff.sentences("horae_status says what each status means.", elsewhere)]
        body += [".SH TYPES"] if types else []
        for group in types:
            body += [f".SS {group.names[0]}", *self.describe(group, elsewhere)]
        body += [".SH NOTES"]
        for preface in unique(group.preface for group in subjects if group.preface):
            body += [*roff.comment(preface, elsewhere), ".PP"]
        body += [f"From the top of {roff.bold(f'<{page.header.name}>')}:", ".PP"]
        body += roff.comment(page.header.comment, elsewhere)

        yield from self.opening(page.names, page.summary, self.library(page.header))
        yield from body
        mentioned = elsewhere.intersection(NAME.findall(re.sub(r"\\f.", " ", " ".join(body))))
        yield from (".SH SEE ALSO", ",\n".join(map(roff.reference, self.related(page, mentioned))))

    def related(self, page: Page, mentioned: set[str]) -> list[str]:
        """The names that a page mentions, its header's other pages, and those that use its type."""
        names = mentioned - {name for name, group in self.types.items() if not is_described(group)}
        covered = {page, *(self.page_of[name] for name in names)}
        for other in self.pages:
            if other not in covered and (other.header is page.header or self.takes(other, page)):
                names.add(other.names[0])
        return sorted(names | {"horae"})

    def takes(self, page: Page, other: Page) -> bool:
        """Whether something on `page` takes or holds the type that `other` is about."""
        name = other.names[0]
        declared = [each for group in page.groups for each in group.declarations]
        code = [each.code for each in declared] + [m.code for d in declared for m in d.members]
        return name not in EVERYWHERE and name in NAME.findall(" ".join(code))

    def index(self) -> Iterator[str]:
        summary = self.headers[UMBRELLA].comment.removeprefix("horae: ").split(".")[0]
        yield from self.opening(["horae"], summary, "horae")
        yield from (".SH SYNOPSIS", roff.bold(f"#include <{UMBRELLA}>"), ".SH DESCRIPTION")
        yield "Every call, type and macro has a page, which it may share with others."
        for header in unique(page.header.name for page in self.pages):
            yield f".SS <{header}>"
            for page in self.pages:
                if page.header.name == header:
                    yield from (".TP", ", ".join(map(roff.reference, page.names)), page.summary)
        yield from (".SH SEE ALSO", roff.reference("horae-jobs", 1))

    def files(self) -> Iterator[tuple[str, str, Iterable[str]]]:
        """Yields the library, name and lines of each file."""
        for page in self.pages:
            library, (first, *others) = self.library(page.header), page.names
            yield library, first, self.render(page)
            # On macOS, names that differ only in case would be the same file.
            for name in others:
                if name.lower() != first.lower():
                    yield library, name, [f".so man3/{first}.3"]
        # The build takes this file to mean that all are written.
        yield "horae", "horae", self.index()


def either(items: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def main(version: str, folder: str, *headers: str) -> None:
    manual = Manual(version, [Path(each) for each in headers])
    shutil.rmtree(folder, ignore_errors=True)
    for library, name, lines in manual.files():
        path = Path(folder, library, f"{name}.3")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
