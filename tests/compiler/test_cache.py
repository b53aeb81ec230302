import errno
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from smemlab.compiler import Unit, cache, cache_bytes, find_compiler

KERNEL = "#include <value.h>\n__global__ void k(int *out) { *out = VALUE; }"


@pytest.fixture
def project(tmp_path, empty_cache):
    """A kernel whose value comes from the second of two include directories."""
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    (tmp_path / "second/value.h").write_text("#define VALUE 1111")
    (tmp_path / "k.cu").write_text(KERNEL)
    return tmp_path


def unit_of(project, **settings):
    directories = [project / "first", project / "second"]
    return Unit.from_file(project / "k.cu", include_dirs=directories, **settings)


def test_a_build_is_reused_until_what_it_read_changes(project, compilations):
    def value():
        ptx = unit_of(project).build().ptx
        return next(each for each in (1111, 2222, 3333) if b"%d;" % each in ptx)

    assert (value(), value(), len(compilations)) == (1111, 1111, 1)

    (project / "unrelated.txt").touch()
    assert (value(), len(compilations)) == (1111, 1)

    header = project / "second/value.h"
    before = header.stat()
    header.write_text("#define VALUE 2222")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value() == 2222

    (project / "first/value.h").write_text("#define VALUE 3333")
    assert value() == 3333


def test_a_header_that_was_only_asked_about_counts(project):
    source = '#if __has_include("tuning.h")\n__global__ void tuned() {}\n#endif'
    (project / "k.cu").write_text(source)
    assert b"tuned" not in unit_of(project).build().ptx
    (project / "tuning.h").touch()
    assert b"tuned" in unit_of(project).build().ptx


def test_a_later_build_sees_the_files_that_the_first_saw(project, compiler):
    unit = unit_of(project, compiler=compiler)
    unit.build()
    (project / "k.cu").unlink()
    (project / "second/value.h").write_text("#define VALUE 2222")
    (project / "first/value.h").write_text("#define VALUE 3333")
    build = unit.build("debug")
    assert b"1111;" in build.ptx
    assert build.sources == unit.build().sources
    assert unit.source_file(str(project / "k.cu")).text == KERNEL


def test_a_header_saved_during_the_compile_is_not_mistaken_for_compiled(project, monkeypatch):
    kind = type(find_compiler())
    compile_, saves = kind.compile, ["#define VALUE 2222"]

    def compile_and_save(*arguments):
        included = compile_(*arguments)
        if saves:
            (project / "second/value.h").write_text(saves.pop())
        return included

    monkeypatch.setattr(kind, "compile", compile_and_save)
    assert b"2222;" in unit_of(project).build().ptx


def test_a_changed_compiler_compiles_again(project, nvcc, compilations):
    wrapper = project / "toolkit/bin/nvcc"
    wrapper.parent.mkdir(parents=True)
    for extra in ("", "-DVALUE=2222"):
        real = str(find_compiler(nvcc).path)
        wrapper.write_text(
            f"#!{sys.executable}\nimport os, sys\n"
            f"os.execv({real!r}, [{real!r}, *{extra.split()}, *sys.argv[1:]])"
        )
        wrapper.chmod(0o755)
        source = "#ifdef VALUE\n__global__ void changed() {}\n#endif"
        build = Unit.from_text(source, compiler=wrapper).build()
        assert (b"changed" in build.ptx) == bool(extra)
        assert list(build.sources) == ["source.cu"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:-5] + b"X" + data[-4:]],
    ids=["empty", "truncated", "altered"],
)
def test_a_damaged_entry_is_no_entry(empty_cache, damage):
    cache.store("key", b"some PTX")
    assert cache.load("key") == b"some PTX"
    (entry,) = empty_cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load("key") is None


def test_an_entry_holds_only_records(empty_cache):
    cache.store("key", Path("not a record"))
    with pytest.raises(pickle.UnpicklingError):
        cache.load("key")


def test_a_cache_that_cannot_be_written_is_done_without(project, monkeypatch):
    monkeypatch.setenv("SMEMLAB_CACHE_DIR", str(project / "k.cu/not-a-directory"))
    assert b"1111;" in unit_of(project).build().ptx
    assert cache_bytes() == 0


def test_a_full_disk_leaves_no_piece_of_an_entry(empty_cache, monkeypatch):
    write_bytes = Path.write_bytes

    def run_out(path, data):
        write_bytes(path, data[:3])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out)
    cache.store("key", b"some PTX")
    assert list(empty_cache.iterdir()) == []


def test_the_least_recently_used_entries_make_room(empty_cache, monkeypatch):
    monkeypatch.setenv("SMEMLAB_CACHE_MB", "1")
    empty_cache.mkdir()
    (empty_cache / "not ours").write_bytes(bytes(2 << 20))
    for key in "abc":
        cache.store(key, bytes(300_000))
    cache.load("a")
    cache.store("d", bytes(300_000))
    assert [key for key in "abcd" if cache.load(key)] == ["a", "c", "d"]
    assert cache_bytes() <= 1 << 20
    assert (empty_cache / "not ours").exists()


def test_eight_processes_share_one_cache(empty_cache):
    script = """if True:
        import sys
        from smemlab.compiler import cache
        sys.stdin.read()
        for round in range(40):
            key = str(round % 3)
            cache.store(key, key * 100_000)
            assert cache.load(key) == key * 100_000
    """
    command = [sys.executable, "-c", script]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(8)]
    for process in processes:
        process.stdin.close()
    assert [process.wait(timeout=120) for process in processes] == [0] * 8
    assert len(list(empty_cache.iterdir())) == 3


def test_ctrl_c_ends_the_compiler_and_leaves_nothing(project, monkeypatch):
    # The preprocessor waits on a pipe for as long as its other end stays open.
    pipe, scratch = project / "first/value.h", project / "scratch"
    os.mkfifo(pipe)
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    writers = []

    def interrupt():
        writers.append(os.open(pipe, os.O_WRONLY))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    unit = unit_of(project)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        unit.build()

    def write_until_nobody_reads():
        for _ in range(500):
            os.write(writers[0], b" ")
            time.sleep(0.01)

    with pytest.raises(BrokenPipeError):
        write_until_nobody_reads()
    os.close(writers[0])
    assert list(scratch.iterdir()) == []
    pipe.unlink()
    assert b"1111;" in unit.build().ptx
