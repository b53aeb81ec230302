"""Runs every example in the manual, each page in a folder and a Python of its own.

A fenced block is taken by its language and the words that follow it:

    python            runs, in one namespace with the page's other Python
    text              straight after Python: what that prints, with ... for anything
    console           each `$ command` runs, and prints what follows it; `exit=1` if it is to fail
    cuda              compiles
    ANY file=NAME     is saved under that name
    ANY gpu           is left alone, as are `fragment` and every other language
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import smemlab

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```\n?(?:\s*^```text\n(.*?)^```)?", re.M | re.S)
LINK = re.compile(r"\]\((?!\w+:|#)([^)#\s]+)")
PYTHON = [sys.executable]
PROGRAMS = {
    "python": PYTHON,
    "pytest": [*PYTHON, "-m", "pytest"],
    "smemlab": [*PYTHON, "-m", "smemlab"],
}


class Block(NamedTuple):
    language: str
    options: dict[str, str]
    code: str
    output: str | None
    line: int


def blocks(page):
    text = page.read_text("utf-8")
    for fence in FENCE.finditer(text):
        language, words, code, output = fence.groups()
        options = dict(word.partition("=")[::2] for word in words.split())
        yield Block(language, options, code, output, text.count("\n", 0, fence.start(3)))


def assert_prints(expected, actual, where):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = doctest.OutputChecker().check_output(expected, actual, flags)
    assert matches, f"{where} shows\n{expected}\nbut the example prints\n{actual}"


def run_python(block, namespace, page):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile("\n" * block.line + block.code, str(page), "exec"), namespace)
    if block.output is not None:
        assert_prints(block.output, printed.getvalue(), f"{page.name}:{block.line}")


def run_console(block, page):
    status = 0
    for step in re.split(r"^\$ ", block.code, flags=re.M)[1:]:
        command, _, expected = step.partition("\n")
        assert status == 0, f"{page.name}:{block.line}: the command before `{command}` failed"
        words = shlex.split(command, comments=True)
        environment = dict(os.environ)
        while "=" in words[0]:
            environment.update([words.pop(0).split("=", 1)])
        done = subprocess.run(
            [*PROGRAMS.get(words[0], words[:1]), *words[1:]],
            env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
        )  # fmt: skip
        assert_prints(expected or "...", done.stdout, f"{page.name}:{block.line}")
        status = done.returncode
    assert status == int(block.options.get("exit", 0)), f"{page.name}:{block.line}\n{done.stdout}"


def run_page(page):
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        if block.options.keys() & {"gpu", "fragment"}:
            continue
        if "file" in block.options:
            file = Path(block.options["file"])
            file.parent.mkdir(exist_ok=True)
            file.write_text(block.code, "utf-8")
        elif block.language == "python":
            run_python(block, namespace, page)
        elif block.language == "console":
            run_console(block, page)
        elif block.language == "cuda":
            smemlab.compile(block.code)


def put_smemlab_on_path(folder):
    """For the Makefiles that name it, whether or not its environment is activated."""
    script = folder / "smemlab"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAMS["smemlab"])} "$@"\n')
    script.chmod(0o755)
    return os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "MAKEFLAGS": ""}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_do_what_the_page_shows(page, tmp_path, tmp_path_factory):
    environment = put_smemlab_on_path(tmp_path_factory.mktemp("bin"))
    environment.pop("MAKELEVEL", None)
    subprocess.run([*PYTHON, __file__, page], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = LINK.findall(FENCE.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
