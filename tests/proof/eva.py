"""Runs Frama-C's Eva on a harness and the firmware files that it includes.

A harness is one translation unit. Eva enters at each of its `prove_...` functions. Where it defines
`NAME_by_cases` or `NAME_by_lemma`, every call of NAME goes there instead; `(NAME)(...)` still calls
the real one. Nothing else of the firmware's text is changed.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

HERE = Path(__file__).parent
FIRMWARE = HERE.parents[1] / "firmware"
MACHINES = {
    32: ["-machdep=x86_32"],
    16: ["-machdep=x86_16", f"-cpp-extra-args=-I{HERE.parent / 'portability' / 'c28x'}"],
}
OPTIONS = [
    "-c11",
    "-cpp-extra-args=-U__GNUC__,-Iharness,-Ifirmware,-Igenerated",
    "-warn-signed-downcast",
    "-eva",
    "-eva-auto-loop-unroll=40",
    "-eva-plevel=2100",
    "-eva-no-print",
    "-eva-no-remove-redundant-alarms",
    "-eva-print-callstacks",
    "-eva-msg-key=-initial-state",
]
DEFINITION = r"^(?:[A-Z_]+ |static |inline )*(\w+ \*?)({})(\([^)]*\))"
END = "Frama_C_show_each_end_of_"
PATHS = 100_000


@dataclass(frozen=True)
class Outcome:
    alarms: list[str]
    unfinished: list[str]
    """Proofs whose end no path reaches, and which therefore show nothing."""
    unreached: list[str]
    """Functions of the proved files that have a statement which no path reaches."""
    log: str


def defined(text, name=r"\w+"):
    return [match[2] for match in re.finditer(DEFINITION.format(name) + r" \{", text, re.M)]


def included(folder, file, found):
    """Adds the text of a file, and of all that it includes, to `found`."""
    found[file] = file.read_text()
    for name in re.findall(r'#include "(.+)"', found[file]):
        for path in (folder / "harness" / name, folder / "firmware" / name):
            if path.exists() and path not in found:
                included(folder, path, found)
    return found


def redirect(text, stand_in):
    """Sends the calls of a function to its stand-in. Line numbers stay as they are."""
    name = stand_in.rpartition("_by_")[0]

    def change(match):
        if match[0] == f"{name}(":
            return f"{stand_in}("
        return f"static {match[1]}{stand_in}{' '.join(match[3].split())}; {match[0]}"

    return re.sub(rf"{DEFINITION.format(name)}|\b{name}\(", change, text, flags=re.M)


def prepare(folder, harness, generated, fault):
    """Writes the sources as Eva is to see them, and returns them."""
    for layer in ("math", "laws", "flight", "link"):
        shutil.copytree(FIRMWARE / layer, folder / "firmware" / layer)
    shutil.copytree(HERE, folder / "harness", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (folder / "generated").symlink_to(generated)
    if fault:
        path, right, wrong = folder / "firmware" / fault[0], *fault[1:]
        assert right in path.read_text(), f"{fault[0]} has changed: plant the fault anew"
        path.write_text(path.read_text().replace(right, wrong, 1))
    return included(folder, folder / "harness" / f"{harness}.c", {})


def write_program(folder, harness, sources, stand_ins, proofs):
    for path, text in sources.items():
        path.write_text(reduce(redirect, stand_ins, text))
    calls = "".join(f"if (entropy) {{ {name}(); {END}{name}(); }}\n" for name in proofs)
    (folder / "main.c").write_text(f'#include "harness/{harness}.c"\nvoid main(void) {{{calls}}}')


def noted(text, kind):
    """The words of a harness's `/* Eva: ... */` or `/* Proves: ... */` comments."""
    return " ".join(re.findall(rf"/\* {kind}: (.+) \*/", text)).split()


def partitions(ours, stand_ins):
    cutters = re.findall(r"^CUTS \w+ (\w+)\(", ours, re.M)
    for name in {*cutters, *stand_ins, *re.findall(r"^APART \w+ (\w+)\(", ours, re.M)}:
        yield f"-eva-slevel-function={name}:{PATHS}"
    for name in cutters:
        yield f"-eva-split-return-function={name}:full"


def claimed(ours, stand_ins):
    """The functions that a harness names, one by one or by their file."""
    for item in noted(ours, "Proves"):
        names = defined((FIRMWARE / item).read_text()) if "/" in item else [item]
        assert names, item
        yield from (name for name in names if f"{name}_by_lemma" not in stand_ins)


def analyse(frama_c, folder, harness, bits, generated, fault=None, only=r"\w+"):
    """`fault` is a firmware file, a piece of its text and what replaces that. `only` matches the
    names of the proofs to run."""
    sources = prepare(folder, harness, generated, fault)
    ours = "".join(text for path, text in sources.items() if path.parent.name == "harness")
    proofs = defined(ours, f"prove_(?:{only})")
    chosen = defined(ours, r"\w+_by_cases") + defined(ours, r"\w+_by_lemma")
    stand_ins = list({name.rpartition("_by_")[0]: name for name in chosen}.values())  # a lemma wins
    assert proofs
    write_program(folder, harness, sources, stand_ins, proofs)
    options = [*MACHINES[bits], *OPTIONS, *noted(ours, "Eva"), *partitions(ours, stand_ins)]
    done = subprocess.run(
        [frama_c, *options, "main.c", "-then", "-metrics", "-metrics-eva-cover"],
        cwd=folder,
        env=os.environ | {"PWD": str(folder)},  # which Frama-C trusts over the real directory
        capture_output=True,
        text=True,
    )
    log = done.stdout + done.stderr
    assert done.returncode == 0, log
    whole = re.findall(r"^ +(\w+): (\d+) stmts out of \2 ", log, re.M)
    messages = re.split(r"^(?=\[)", log, flags=re.M)
    return Outcome(
        alarms=[message for message in messages if re.search(r"Warning|Error|alarm\]", message)],
        unfinished=[name for name in proofs if f"{END}{name}:" not in log],
        unreached=[name for name in claimed(ours, stand_ins) if name not in dict(whole)],
        log=log,
    )
