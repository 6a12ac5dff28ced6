"""Tuning's progress on disk: every candidate so far, with its evaluation."""

import json
from dataclasses import asdict
from pathlib import Path

from tercel.core.errors import InputError
from tercel.files.writing import write_file
from tercel.hil.studies.objective import Evaluation

_VERSION = 1

Generation = list[tuple[list[float], Evaluation]]


class Checkpoint:
    """The generations so far. A file that was made with another study's `key` is refused.

    With no `path`, they are kept only in memory.
    """

    def __init__(self, path: Path | None, key: str) -> None:
        self._path = path
        self._key = key
        self.generations: list[Generation] = []
        if path and path.exists():
            self._load(path)
        self._save()  # A folder that cannot be written should fail now, and not in an hour.

    def add(self, generation: Generation) -> None:
        self.generations.append(generation)
        self._save()

    def remove(self) -> None:
        if self._path:
            self._path.unlink()

    def _load(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            same = stored["version"] == _VERSION and stored["key"] == self._key
            if same:
                self.generations = [
                    [(point, Evaluation(**fields)) for point, fields in generation]
                    for generation in stored["generations"]
                ]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it to tune from the start.") from None
        if not same:
            raise InputError(
                f"{path} is from tuning with other settings or other firmware. Repeat that "
                "command, choose another --out, or delete the file to tune from the start."
            )

    def _save(self) -> None:
        if not self._path:
            return
        generations = [
            [(point, asdict(evaluation)) for point, evaluation in generation]
            for generation in self.generations
        ]
        text = json.dumps({"version": _VERSION, "key": self._key, "generations": generations})
        write_file(self._path, text, replace=True)
