"""Carries out the manual's steps in a scratch folder, as a reader would."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

from docs.assumed import provide
from docs.invocation import Invocation, filled
from docs.pages import PARAMETER_PAGE_COMMAND, ROOT
from docs.stand_ins import StandIns
from docs.steps import without_settings

_CI_LINES = (ROOT / ".ci" / "run").read_text().replace("as_new_user ", "").splitlines()
_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "TERCEL_KEY"} | {"PATH": _PATH}
_TESTS = re.compile(r"(pytest|python3 tools/run\.py test)\b(.*)")
_OUTPUTS = re.compile(r"(--out|--tlog|--capture|>) \S+")
_BEYOND_THE_FOLDER = re.compile(r"(sudo|apt|systemctl|micromamba|git|usermod|python3 tools)\b")


class Desk(ExitStack):
    def __init__(self, folder, sample_data, program):
        super().__init__()
        self._folder, self._sample_data, self._program = folder, sample_data, program
        self._stand_ins = self.enter_context(StandIns(folder))

    def carry_out(self, step):
        if not step.marked:
            print(f"\nline {step.line}: {step.text}")
            getattr(self, f"_{step.kind}")(step)

    def _file(self, step):
        provide(self._folder / step.file_name, self._sample_data)

    def _diff(self, step):
        name, *lines = step.text.splitlines()
        path = self._folder / name.removeprefix("--- ")
        old, new = ("\n".join(x[1:] for x in lines if x[0] != left_out) for left_out in "+-")
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))

    def _python(self, step):
        self._provide(re.findall(r'"([\w./-]+)"', step.text))
        self._run([sys.executable, "-c", self._stand_ins.serve(step.text)])

    def _command(self, step):
        command = without_settings(step.text)
        program = command.split()[0]
        if command == ".ci/run" or any(f"{x} ".startswith(f"{command} ") for x in _CI_LINES):
            print("CI runs this itself.")
        elif command == PARAMETER_PAGE_COMMAND:
            print("test_reference.py runs this without writing into the checkout.")
        elif tests := _TESTS.fullmatch(command):
            self._pytest(shlex.split(tests[2]))
        elif program == "pip":
            _check_install(command)
        elif call := Invocation.of(command):
            self._tercel(call.shrink(), step.exit_code)
        else:
            assert not _BEYOND_THE_FOLDER.match(command), f"Mark it, or add it to CI: {command}"
            self._program(program)
            self._shell(filled(step.text))

    def _tercel(self, call, exit_code):
        self._stand_ins.complete(call)
        self._shell(str(call), exit_code)
        if call.name == "fly":  # It leaves a board in HIL.
            self._stand_ins.switch_off()

    def _pytest(self, arguments):
        """CI runs the project's tests anyway, so it is enough that the command selects some."""
        command = [sys.executable, "-m", "pytest", *arguments]
        if any((self._folder / argument).is_file() for argument in arguments):
            self._run(command)
        else:
            self._run([*command, "--collect-only", "-qq"], ROOT)

    def _shell(self, command, exit_code=0):
        self._provide(re.split(r"[\s=,']+", _OUTPUTS.sub("", command)))
        if command.startswith("cmake -S . "):
            self._provide(["CMakeLists.txt"])
        command = self._stand_ins.serve(command)
        print("$", command)
        if command.startswith("dask "):
            server = self.enter_context(
                subprocess.Popen(shlex.split(command), cwd=self._folder, env=_ENVIRONMENT)
            )
            self.callback(server.terminate)
        else:
            self._run(["bash", "-o", "pipefail", "-c", command], exit_code=exit_code)

    def _provide(self, words):
        for word in words:
            if re.fullmatch(r"\w[\w./-]*", word):
                provide(self._folder / word, self._sample_data)

    def _run(self, command, folder=None, exit_code=0):
        done = subprocess.run(
            command,
            cwd=folder or self._folder,
            env=_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        print(done.stdout, done.stderr, sep="\n")
        assert done.returncode == exit_code
        assert not re.search("Traceback|Warning: |warning: ", done.stderr)


def _check_install(command):
    """tests/test_install.py builds and installs the project. Only the extras can differ."""
    found = re.fullmatch(r"""pip install ["']?\.(\[(.*)\])?["']?""", command)
    assert found, f"Tercel is installed from its checkout, and is on no index: {command}"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(re.findall(r"\w+", found[2] or "")) <= set(project["optional-dependencies"])
