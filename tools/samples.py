"""Writes each ```c or ```cpp block of Markdown files to a folder: samples.py FOLDER FILE..."""

import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^ *```(?P<language>c|cpp)\n(?P<code>.*?)^ *```", re.DOTALL | re.MULTILINE)

# The headers that a fragment is given: by its language, and by the names that it uses.
UMBRELLA = {"c": "horae/horae.h", "cpp": "horae/horae.hpp"}
HEADERS = {
    r"\b(horae_sqlite_|sqlite3)": ["horae/sqlite.h", "sqlite3.h"],
    r"\b(horae_postgres_|PGconn|PQ[a-z])": ["horae/postgres.h", "libpq-fe.h"],
}

for page in map(Path, sys.argv[2:]):
    text = page.read_text()
    for number, block in enumerate(BLOCK.finditer(text), 1):
        code, language = block["code"], block["language"]
        # A whole program must bring its own includes, or it would not work when pasted.
        whole = re.search(r"<horae/horae\.h(pp)?>|\bmain\(", code)
        used = [[UMBRELLA[language]]]
        used += [names for sign, names in HEADERS.items() if re.search(sign, code)]
        include = "" if whole else "".join(f"#include <{n}>\n" for names in used for n in names)
        line = text.count("\n", 0, block.start("code")) + 1
        sample = Path(sys.argv[1], f"{page.stem}-{number}.{language}")
        sample.write_text(f'{include}#line {line} "{page}"\n{code}')
