"""Joins the library's sources into one, and each engine's into one more: amalgamate.py FOLDER...

It runs at the root of the checkout, and writes to the first folder. The others are the library's.

Each header is pasted where it is first included. The names that a source keeps to itself get that
source's path as a suffix, and its macros are undefined at its end, so that no two files clash. A
name that has horae's prefix, or is in a header, gets a suffix only if another file declares it too.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TOKEN = re.compile(
    r"""(?P<comment>/\*.*?\*/|//[^\n]*)
      | (?P<include>^\#\s*include[^\n]*)
      | (?P<space>\\\n|[^\S\n]+)
      | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \w+ | -> | \.\.\. | .""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
NAME = re.compile(r"[A-Za-z_]\w*")
INCLUDE = re.compile(r'^#\s*include\s*(?:"(.+?)"|<(horae/.+?)>).*\n', re.MULTILINE)
DEFINE = re.compile(r"^#\s*define\s+(\w+)(?:\((.*?)\))?((?:.*\\\n)*.*)", re.MULTILINE)
TAGGED = ("struct", "union", "enum")
TAKES_PARENTHESES = ("__attribute__", "_Alignas", "alignas", "_Atomic", "__typeof__")
BSD_HEADERS = [Path("/usr/include/bsd/sys/tree.h"), Path("/usr/include/bsd/sys/queue.h")]

FEATURES = "".join(
    f"#ifndef {name}\n#define {name} {value}\n#endif\n"
    for name, value in (("_GNU_SOURCE", 1), ("_FILE_OFFSET_BITS", 64), ("_TIME_BITS", 64))
)


@dataclass(frozen=True)
class Name:
    text: str
    is_tag: bool = False  # the tags of structs, unions and enums are apart from other names


@dataclass(frozen=True)
class Bracket:
    """An open bracket, or one of the comma-separated places in it."""

    kind: str  # "(", "[", "{", or the keyword whose body it opens
    after: str  # the token before it
    place: int = 0


@dataclass(frozen=True)
class Token:
    text: str
    end: int
    before: str
    after: str
    inside: tuple[Bracket, ...]
    in_directive: bool


def split(source: str) -> Iterator[list[re.Match[str]]]:
    """Yields the tokens of each preprocessor directive, and then those of all the other code."""
    code: list[re.Match[str]] = []
    line: list[re.Match[str]] = []
    for match in TOKEN.finditer(source + "\n"):
        if match[0] == "\n":
            if line and line[0][0] == "#":
                yield line
            else:
                code += line
            line = []
        elif not match.lastgroup:
            line.append(match)
    yield code


def scan(source: str) -> Iterator[Token]:
    """Yields each token with its neighbours and the brackets around it."""
    for matches in split(source):
        texts = ["", ""] + [match[0] for match in matches] + [""]
        inside: tuple[Bracket, ...] = ()
        for i, match in enumerate(matches, 2):
            text, before = texts[i], texts[i - 1]
            if text in (")", "]", "}"):
                inside = inside[:-1]
            yield Token(text, match.end(), before, texts[i + 1], inside, texts[2] == "#")
            if text in ("(", "[", "{"):
                keywords = [word for word in texts[i - 2 : i] if word in TAGGED and text == "{"]
                inside += (Bracket(keywords[0] if keywords else text, before),)
            elif text == "," and inside:
                last = inside[-1]
                inside = inside[:-1] + (Bracket(last.kind, last.after, last.place + 1),)


def declarator_scope(token: Token) -> tuple[Bracket, ...] | None:
    """If the token stands where a declaration has its name, returns the brackets around that."""
    if not NAME.fullmatch(token.text) or token.text in TAKES_PARENTHESES:
        return None
    if token.before in ("*", "const") and token.after in (")", "["):
        if token.inside and token.inside[-1].kind == "(" and token.inside[-1].place == 0:
            return token.inside[:-1] if token.after == ")" else token.inside  # (*name)(...)
    return token.inside if token.after in ("(", "[", "=", ";", ",", ":") else None


def declarations(tokens: list[Token]) -> Iterator[tuple[Name, bool]]:
    """Yields each name that is declared at file scope, and whether the linker never sees it."""
    local, expects_name = False, True
    for token in (each for each in tokens if not each.in_directive):
        kinds = [bracket.kind for bracket in token.inside]
        if token.before in TAGGED:
            if token.after == "{" and "{" not in kinds:
                yield Name(token.text, is_tag=True), True
        elif kinds[-1:] == ["enum"] and "{" not in kinds and token.before in ("{", ","):
            yield Name(token.text), True
        elif not kinds and token.text in ("static", "typedef"):
            local = expects_name = True
        elif not kinds and token.text == ",":
            expects_name = True
        elif not kinds and (token.text == ";" or (token.text, token.before) == ("{", ")")):
            local, expects_name = False, True
        elif expects_name and declarator_scope(token) == ():
            is_type = token.after == "(" and (
                token.text.isupper() or starts_pointer(tokens, token)  # MACRO(...) or T (*name)
            )
            if not is_type:
                yield Name(token.text), local
                expects_name = False


def starts_pointer(tokens: list[Token], token: Token) -> bool:
    return tokens[tokens.index(token) + 1].after == "*"


def member_arguments(texts: list[str]) -> set[tuple[str, int]]:
    """Finds the arguments of macros that name a member of a struct, as offsetof's second does."""
    found = {("offsetof", 1)}
    macros = [
        (name, NAME.findall(parameters), list(scan(body)))
        for text in texts
        for name, parameters, body in DEFINE.findall(text)
        if parameters
    ]
    while True:
        more = {
            (name, parameters.index(token.text))
            for name, parameters, body in macros
            for token in body
            if token.text in parameters and is_member(token, found)
        }
        if more <= found:
            return found
        found |= more


def is_member(token: Token, arguments: set[tuple[str, int]]) -> bool:
    if token.before in (".", "->"):
        return True
    if token.inside and (token.inside[-1].after, token.inside[-1].place) in arguments:
        return True
    scope = declarator_scope(token)
    return bool(scope and scope[-1].kind in ("struct", "union") and token.after != "(")


def bsd_macros(users: str) -> str:
    """Returns the definitions from libbsd's headers that the text needs."""
    # Where a macro has two definitions, the first is for debugging the BSD kernel.
    lines = {match[1]: match[0] for h in BSD_HEADERS for match in DEFINE.finditer(h.read_text())}
    needed: set[str] = set()
    while more := (set(NAME.findall(users)) & lines.keys()) - needed:
        needed |= more
        users = " ".join(lines[name] for name in more)
    # A system header may have brought in its own <sys/queue.h>.
    return "".join(f"#undef {name}\n{line}\n" for name, line in lines.items() if name in needed)


@cache
def included(path: Path) -> frozenset[Path]:
    """Returns the private headers that a file includes, directly or not."""
    direct = [Path(private) for private, _ in INCLUDE.findall(path.read_text()) if private]
    return frozenset(direct).union(*map(included, direct))


class Joiner:
    def __init__(self, folders: list[Path]) -> None:
        self.public = {
            f"horae/{path.name}": path
            for folder in [Path(), *folders]
            for path in folder.glob("include/horae/*")
        }
        files = sorted({path for folder in folders for path in folder.rglob("*.[ch]")})
        texts = [path.read_text() for path in files]
        self.bsd = bsd_macros("".join(texts))
        self.member_arguments = member_arguments([*texts, self.bsd])
        self.tokens = {path: list(scan(text)) for path, text in zip(files, texts)}
        self.declared = {path: dict(declarations(self.tokens[path])) for path in files}
        self.declarers = Counter(name for names in self.declared.values() for name in names)

    def renamed(self, path: Path) -> set[Name]:
        """Returns the names that take this file's suffix, here and in the files that include it."""
        local = {name for name, is_local in self.declared[path].items() if is_local}
        clashing = {name for name in local if self.declarers[name] > 1}
        if path.suffix == ".h":
            return clashing
        # Any other name might be one that the system's headers declare, on one system or another.
        unprefixed = {name for name in local if not name.text.startswith(("hr_", "horae_"))}
        # A source may complete a struct that its headers only name.
        shared = {
            Name(token.text, is_tag=True)
            for header in included(path)
            for token in self.tokens[header]
            if token.before in TAGGED
        }
        return (clashing | unprefixed) - shared

    def with_own_names(self, path: Path) -> str:
        """Returns a file with suffixes on its names. A source also undefines its macros."""
        source = path.read_text()
        suffixes = {
            name: "__" + "_".join(owner.with_suffix("").parts)
            for owner in [*sorted(included(path)), path]
            for name in self.renamed(owner)
        }
        pieces, start = [], 0
        for token in sorted(self.tokens[path], key=lambda token: token.end):
            name = Name(token.text, token.before in TAGGED)
            if name not in suffixes or token.before == "#":
                continue
            if name.is_tag or not is_member(token, self.member_arguments):
                pieces += [source[start : token.end], suffixes[name]]
                start = token.end
        macros = {match[1] for match in DEFINE.finditer(source) if path.suffix == ".c"}
        return "".join([*pieces, source[start:], *(f"#undef {name}\n" for name in sorted(macros))])

    def paste(self, path: Path, pasted: set[Path]) -> str:
        """Returns a file with the headers that it includes, but for those already pasted."""
        if path in pasted:
            return ""
        pasted.add(path)
        if path == Path("base/bsd.h"):
            return f"\n/**** from <sys/tree.h> and <sys/queue.h> ****/\n{self.bsd}"
        text = path.read_text() if path in self.public.values() else self.with_own_names(path)
        if path.suffix == ".h" and path not in self.public.values():
            # Compilers warn of an unused definition once it is no longer in a header.
            text = re.sub(r"^static ", "__attribute__((unused)) static ", text, flags=re.MULTILINE)

        def header(match: re.Match[str]) -> str:
            inner = self.paste(Path(match[1]) if match[1] else self.public[match[2]], pasted)
            return inner and f"{inner}\n/**** {path}, continued ****/\n"

        return f"\n/**** {path} ****/\n" + INCLUDE.sub(header, text)

    def sources(self, folder: Path, pasted: set[Path]) -> str:
        return "".join(self.paste(path, pasted) for path in sorted(folder.glob("*.c")))


def main() -> None:
    output, *folders = map(Path, sys.argv[1:])
    engines = sorted(path.parent for path in Path("store").glob("*/include"))
    joiner = Joiner(folders + engines)

    def write(name: str, text: str) -> None:
        heading = f"{name}, generated from horae's sources by `./dev amalgamate`. Do not edit it."
        notices = [heading, Path("LICENSE").read_text(), Path("NOTICE").read_text()]
        comment = "".join(f" * {line}".rstrip() + "\n" for line in "\n\n".join(notices).split("\n"))
        (output / name).write_text(f"/*\n{comment} */\n{text}")

    public: set[Path] = set()
    headers = ["horae", *(engine.name for engine in engines)]
    write("horae.h", "".join(joiner.paste(joiner.public[f"horae/{h}.h"], public) for h in headers))
    include = '#include "horae.h"\n'
    write("horae.hpp", include + joiner.paste(joiner.public["horae/horae.hpp"], set(public)))

    pasted = set(public)
    common = "".join(joiner.sources(folder, pasted) for folder in folders)
    write(
        "horae.c",
        f"{FEATURES}{include}{common}\n#if defined(__linux__) && !defined(HORAE_PORTABLE)\n"
        f"{joiner.sources(Path('base/linux'), set(pasted))}\n#else\n"
        f"{joiner.sources(Path('base/posix'), set(pasted))}\n#endif\n",
    )
    for engine in engines:
        write(f"horae-{engine.name}.c", FEATURES + include + joiner.sources(engine, set(public)))


if __name__ == "__main__":
    main()
