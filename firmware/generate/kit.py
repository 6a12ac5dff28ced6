"""After a program is linked, keeps what is needed to link it again around a user's law.

CMake lists the program's objects and flags, so `tercel.hil.own` knows none of its own.
"""

import json
import shutil
import sys
from hashlib import sha256
from pathlib import Path

REPLACED = ("laws/own.c", "tables/parameters.c")
"""The sources whose objects a user's law takes the place of."""


def main(listing: Path, folder: Path) -> None:
    objects, compile_flags, link_flags = (
        [word for word in line.split(";") if word]
        for line in listing.read_text(encoding="utf-8").splitlines()
    )
    kept = [Path(x) for x in objects if not x.rpartition(".")[0].endswith(REPLACED)]
    scripts = [Path(flag) for flag in link_flags if flag.endswith(".ld")]
    names = {path: f"{index:03}.o" for index, path in enumerate(kept)}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    digest = sha256()
    for path, name in (names | dict.fromkeys(scripts, "script.ld")).items():
        # The copy must get a new modification time. A number may now stand for another object,
        # and CMake installs no file whose time is unchanged.
        shutil.copyfile(path, folder / name)
        digest.update(path.read_bytes())
    link = ["script.ld" if x.endswith(".ld") else x.replace("LINKER:", "-Wl,") for x in link_flags]
    recipe = {
        "compile": compile_flags,
        "link": [*link, *names.values()],
        "digest": digest.hexdigest(),
    }
    (folder / "recipe.json").write_text(json.dumps(recipe), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
