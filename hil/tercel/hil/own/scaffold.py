"""Writes a working law to start from: the function behind `tercel new-law`."""

import re
import sys
from pathlib import Path

from tercel.core.errors import InputError
from tercel.files.writing import write_files
from tercel.hil.own import is_law_file

_TEMPLATE = Path(__file__).with_name("template")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")


def new_law(name: str | Path) -> list[Path]:
    """Writes NAME.toml, NAME.py, NAME.c and test_NAME.py. `name` may begin with a folder."""
    path = Path(name).with_suffix("") if is_law_file(name) else Path(name)
    if not _NAME.fullmatch(path.name):
        raise InputError(
            f"{str(name)!r:.60} cannot name a law. Use up to 40 letters, digits, - and _, "
            "with a letter first."
        )
    if path.name in sys.stdlib_module_names:
        raise InputError(
            f"{path.name}.py would hide Python's own {path.name} from every script beside it. "
            "Choose another name."
        )
    templates = {path.with_suffix(suffix): f"law{suffix}" for suffix in (".toml", ".py", ".c")}
    templates[path.with_name(f"test_{path.name.replace('-', '_')}.py")] = "checks.py"
    texts = {}
    for file, template in templates.items():
        if file.exists():
            raise InputError(f"{file} exists, so nothing was written. Choose another name.")
        text = (_TEMPLATE / template).read_text(encoding="utf-8")
        texts[file] = text.replace("my_law", path.name)
    write_files(texts)
    return list(texts)
