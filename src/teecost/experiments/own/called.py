"""The programs of a host that a user's command calls, which both sides need to have alike.

They are found without running it: every word of the command and of the scripts among its files that
names a program there counts, and so do those programs' interpreters and shared libraries.
"""

import io
import re
from pathlib import Path

from teecost.experiments.own.inputs import Files
from teecost.hosts.site import Site

MOST_SCRIPT_BYTES = 1 << 20
SCRIPT = re.compile(r"(GNUm|M|m)akefile|build\.ninja|.*\.(sh|bash|mk)")
WORD = re.compile(r"(?<![\w./+-])(/[\w./+-]+|[A-Za-z0-9_][\w.+-]*)")
# What make and CMake call without being told to.
COMPILERS = {"cc", "c++", "as", "ld"}
# Reads words. For each that is a program, it prints the word, its path and one hash of its files.
HASH = r"""while read -r word; do
    path=$(command -v -- "$word") && [ "${path#/}" != "$path" ] &&
        [ -f "$path" ] && [ -x "$path" ] || continue
    printf '%s\t%s\t' "$word" "$path"
    {
        printf '%s\n' "$path"
        for other in $(head -n 1 "$path" | head -c 200 | tr -d '\0' | sed -n 's/^#!//p'); do
            command -v -- "$other" || true
        done
        ldd "$path" | sed -n 's/.*=> \(\/.*\) (0x.*/\1/p'
    } 2>/dev/null | while IFS= read -r file; do
        [ ! -r "$file" ] || sha256sum <"$file"
    done | sha256sum | cut -c 1-12
done
"""


def _words(command: str, files: Files) -> set[str]:
    texts = [command]
    for path in map(Path, files.values()):
        with path.open("rb") as file:
            start = file.read(2)
            if start == b"#!" or SCRIPT.fullmatch(path.name):
                texts.append((start + file.read(MOST_SCRIPT_BYTES)).decode(errors="replace"))
    words = set(WORD.findall(re.sub(r"(?m)(^|\s)#(?!!).*", "", "\n".join(texts))))
    return {"/bin/sh", *words, *(COMPILERS if words & {"make", "cmake"} else ())}


def programs(site: Site, command: str, files: Files, before: str = "") -> dict[str, str]:
    """Give each one's hash, by its name in the command. From now on they are watched.

    `before` is a script that sets the PATH as it is for the command.
    """

    def look() -> dict[str, str]:
        words = "".join(f"{word}\n" for word in sorted(_words(command, files)))
        printed = site.host.run(before + HASH, 600, io.BytesIO(words.encode()))
        rows = [line.split("\t") for line in printed.splitlines()]
        for _, path, _ in rows:
            site.host.watched.add(path)
        return {word: f"hash {checksum}" for word, _, checksum in rows}

    return site.once(("called", command), look)
