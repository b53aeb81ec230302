"""What `import smemlab` gives, the command line's frame, and the demo."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
import smemlab
from smemlab import _core, cli

HEAVY = {"elftools", "rich", "pygments", "ml_dtypes", "IPython", "pytest"}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_type_checkers_see_the_names_that_are_exported():
    tree = ast.parse(Path(smemlab.__file__).read_text())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert declared == set(smemlab.__all__)
    assert all(getattr(smemlab, name) is not None for name in smemlab.__all__)


def test_every_error_derives_from_error():
    exported = [getattr(smemlab, name) for name in smemlab.__all__]
    kinds = [each for each in exported if isinstance(each, type) and issubclass(each, Exception)]
    assert len(kinds) > 8
    assert all(issubclass(kind, smemlab.Error | Warning) for kind in kinds)


def test_no_heavy_library_is_imported_until_it_is_used():
    loaded = python("-c", "import sys; from smemlab import compile; print(*sys.modules)").stdout
    assert not HEAVY & set(loaded.split())


def test_info():
    report = python("-m", "smemlab", "info").stdout
    labels = [line.split()[0] for line in report.splitlines() if not line.startswith(" ")]
    assert labels == ["smemlab", "compiler", "SIMD", "workers", "GPU", "cache"]
    assert f"SIMD      {_core.SIMD_LEVEL} " in report


def test_info_says_how_to_get_a_compiler(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("SMEMLAB_COMPILER", str(tmp_path / "nvcc"))
    assert cli.main(["info"]) == 0
    assert "pip install" in capsys.readouterr().out


@pytest.mark.parametrize("words", [[], *([command, "--help"] for command in cli.COMMANDS)], ids=str)
def test_help(words, capsys):
    try:
        status = cli.main(words)
    except SystemExit as exit_:
        status = exit_.code
    assert status == 0
    assert "usage: smemlab" in capsys.readouterr().out


def test_an_unknown_command_is_wrong_usage(capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["launch"])
    assert "invalid choice: 'launch'" in capsys.readouterr().err


def test_the_demo():
    tour = python("-m", "smemlab.examples.demo").stdout
    assert re.search("matches NumPy.*error: race.*is reversed.*o=4", tour, re.DOTALL)
