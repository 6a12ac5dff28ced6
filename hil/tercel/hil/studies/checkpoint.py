"""Tuning's progress on disk: every candidate so far, with its verdict."""

import json
from dataclasses import asdict
from pathlib import Path

from tercel.core.errors import InputError
from tercel.files.writing import write_file
from tercel.hil.studies.objective import Verdict

_VERSION = 1

Generation = list[tuple[list[float], Verdict]]


class Checkpoint:
    """`key` stands for all that the verdicts depend on. With no `path`, nothing is stored."""

    def __init__(self, path: Path | None, key: str) -> None:
        self._path, self._key = path, key
        self.generations: list[Generation] = []
        if path and path.exists():
            self._load(path)
        self._save()  # so that a folder that cannot be written fails now, not in an hour

    def add(self, generation: Generation) -> None:
        self.generations.append(generation)
        self._save()

    def remove(self) -> None:
        if self._path:
            self._path.unlink()

    def _load(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            same = (stored["version"], stored["key"]) == (_VERSION, self._key)
            self.generations = [
                [(point, Verdict(**verdict)) for point, verdict in generation]
                for generation in (stored["generations"] if same else ())
            ]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it to tune from the start.") from None
        if not same:
            raise InputError(
                f"{path} is from tuning with other settings or other firmware. Repeat that "
                "command, choose another --out, or delete the file to tune from the start."
            )

    def _save(self) -> None:
        if self._path:
            rows = [[(point, asdict(v)) for point, v in rows] for rows in self.generations]
            text = json.dumps({"version": _VERSION, "key": self._key, "generations": rows})
            write_file(self._path, text, replace=True)
