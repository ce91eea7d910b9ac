"""Holds a shared library to the promise of compatibility in docs/limits.md.

usage: abi.py describe LIBRARY         prints its public interface, as a baseline
       abi.py check BASELINE LIBRARY   fails if a program built for the baseline could tell

LIBRARY must be a Debug build: an optimiser merges functions that are alike, and loses their types.

abidiff's suppressions excuse a whole type, real breaks and all. So none is used: what the promise
allows is taken out of both descriptions, and then any difference at all is a break.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

PLACES = ("filepath", "line", "column", "path", "comp-dir-path")


def describe(library: str) -> Element:
    """The exported calls and the types that they reach, with the private structs left opaque."""
    abidw = ["abidw", "--exported-interfaces-only", "--no-elf-needed", "--no-parameter-names"]
    corpus = ElementTree.fromstring(subprocess.check_output([*abidw, library]))
    units = corpus.findall("abi-instr")
    if not units:
        sys.exit(f"{library} has no debugging information")
    declared = [each for unit in units for each in unit]

    for each in declared:
        public = "include/horae/" in each.get("filepath", "")
        if each.tag in ("class-decl", "union-decl") and not public:
            del each[:]
            each.attrib.pop("size-in-bits", None)
            each.set("is-declaration-only", "yes")
        elif each.tag == "class-decl":  # a program cannot tell whether a struct also has a tag
            each.attrib.pop("naming-typedef-id", None)

    # A name that ends in an underscore is not for programs.
    for symbols in corpus.findall("*[elf-symbol]"):
        symbols[:] = [each for each in symbols if not each.attrib["name"].endswith("_")]
    exported = {each.attrib["name"] for each in corpus.iter("elf-symbol")}
    kept = [each for each in declared if each.get("elf-symbol-id") in exported]
    if undescribed := exported - {each.attrib["elf-symbol-id"] for each in kept}:
        sys.exit(f"no types for {', '.join(sorted(undescribed))}: is it a Debug build?")
    types = {each.attrib["id"]: each for each in declared if "id" in each.attrib}
    for each in kept:  # which grows, until it has every type that it refers to
        for part in each.iter():
            for key in ("type-id", "naming-typedef-id"):
                if part.get(key) in types:
                    kept.append(types.pop(part.attrib[key]))

    for unit in units[1:]:
        corpus.remove(unit)
    units[0][:] = kept
    for each in corpus.iter():
        for key in PLACES:
            each.attrib.pop(key, None)
    return corpus


def offset(member: Element) -> int:
    return int(member.attrib["layout-offset-in-bits"])


def forget_growth(old: Element, new: Element) -> None:
    """Takes out of both what lies in the old `reserved` arrays, and after the old enums' ends."""
    for before in old.iter("class-decl"):
        name = before.attrib["name"]
        same = new.findall(f".//class-decl[@name='{name}']")
        reserved = before.find("data-member/var-decl[@name='reserved']/..")
        if reserved is not None:
            for struct in [before, *same]:
                struct[:] = [each for each in struct if offset(each) < offset(reserved)]

    for before in old.iter("enum-decl"):
        values = {each.get("name"): int(each.attrib["value"]) for each in before.iter("enumerator")}
        last = max(values.values())
        for enum in new.findall(f".//enum-decl[@name='{before.attrib['name']}']"):
            for each in enum.findall("enumerator"):
                if each.get("name") not in values and int(each.attrib["value"]) > last:
                    enum.remove(each)


def text(corpus: Element) -> str:
    ElementTree.indent(corpus, space=" ")
    return ElementTree.tostring(corpus, encoding="unicode")


def check(baseline: str, library: str) -> int:
    old, new = ElementTree.parse(baseline).getroot(), describe(library)
    forget_growth(old, new)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "old").write_text(text(old))
        Path(folder, "new").write_text(text(new))
        abidiff = ["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"]
        return subprocess.call([*abidiff, "old", "new"], cwd=folder)


match sys.argv[1:]:
    case ["describe", library]:
        print(text(describe(library)))
    case ["check", baseline, library]:
        sys.exit(check(baseline, library))
    case _:
        sys.exit(__doc__)
