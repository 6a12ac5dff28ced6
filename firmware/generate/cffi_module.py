"""Writes the cffi module for the host core from its real headers, already preprocessed."""

import re
import sys
from pathlib import Path

import cffi
from pycparser import CParser, c_ast, c_generator

LINE_MARKER = re.compile(r'^# \d+ "(.*)".*$', re.MULTILINE)
STANDARD_TYPE = re.compile(r"\b(?:u?int(?:_least|_fast|ptr)?\d*_t|size_t)\b")


def own_text(preprocessed: str, folders: list[Path]) -> str:
    """Drops what came from the compiler's own headers, whose types cffi already knows."""
    _, *pieces = LINE_MARKER.split(preprocessed)
    return "".join(
        text
        for path, text in zip(pieces[::2], pieces[1::2], strict=True)
        if any(Path(path).resolve().is_relative_to(folder.resolve()) for folder in folders)
    )


def declarations(text: str) -> str:
    """The same C with each function body removed."""
    known = sorted(set(STANDARD_TYPE.findall(text)))
    tree = CParser().parse("".join(f"typedef int {name};" for name in known) + text)
    nodes = [
        node.decl if isinstance(node, c_ast.FuncDef) else node
        for node in tree.ext[len(known) :]
        if not isinstance(node, c_ast.StaticAssert)
    ]
    return str(c_generator.CGenerator().visit(c_ast.FileAST(nodes)))


def main(preprocessed: Path, module: Path, generated: Path) -> None:
    firmware = Path(__file__).parents[1]
    text = own_text(preprocessed.read_text(encoding="utf-8"), [firmware, generated])
    ffi = cffi.FFI()
    ffi.cdef(declarations(text))
    ffi.set_source(f"tercel.built.{module.stem}", None, compiler_verbose=False)
    ffi.emit_python_code(str(module))
    module.touch()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
