"""The command line among files, pipes, terminals and signals."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE

import pytest
from support.command import AWKWARD_NAMES, EXAMPLE, refusal, run, spawn, write_two_cliques

from eigencut.errors import InputError
from eigencut.io.destinations import write_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses links, pipes and terminals of POSIX")


@pytest.fixture
def edges(tmp_path):
    return write_two_cliques(tmp_path / "edges.csv", list("abcdefgh"))


@pytest.mark.parametrize("option", ["-o", "--report"])
@pytest.mark.parametrize("alias", ["itself", "detour", "symlink", "hardlink"])
def test_the_input_is_never_overwritten(edges, tmp_path, option, alias):
    before = edges.read_bytes()
    (tmp_path / "symlink").symlink_to(edges)
    (tmp_path / "hardlink").hardlink_to(edges)
    paths = {"itself": edges, "detour": tmp_path / ".." / tmp_path.name / edges.name}
    assert "is an input" in refusal("cluster", edges, option, paths.get(alias, tmp_path / alias))
    assert edges.read_bytes() == before


def test_labels_and_redirected_streams_count_as_inputs(edges, tmp_path):
    before = edges.read_bytes()
    run("cluster", edges, "-o", labels := tmp_path / "labels.csv")
    assert "is an input" in refusal("score", edges, labels, "-o", labels)
    with edges.open("rb") as stream:
        assert spawn("cluster", "-", "-o", edges, stdin=stream, stderr=DEVNULL).wait() == 2
    with edges.open("ab") as stream:
        assert spawn("cluster", edges, stdout=stream, stderr=DEVNULL).wait() == 2
    assert edges.read_bytes() == before


def test_outputs_are_checked_before_the_input_is_read(tmp_path):
    missing = tmp_path / "missing.csv"
    assert "no folder" in refusal("cluster", missing, "--report", tmp_path / "nowhere" / "r.html")
    assert "is a folder" in refusal("cluster", missing, "-o", tmp_path)
    assert "both name" in refusal("cluster", missing, "-o", tmp_path / "x", "--report", tmp_path / "x")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "disk full"), InputError)]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    def chunks():
        yield b"new"
        raise failure

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(raised):
        write_file(path, chunks())
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_the_old_file_and_nothing_else(tmp_path, name):
    script = f"""if True:
        import pathlib, signal, sys
        from eigencut.io.destinations import write_file
        signal.signal(signal.{name}, signal.SIG_DFL)
        write_file(pathlib.Path(sys.argv[1]), map(signal.raise_signal, [signal.{name}]))
    """
    (path := tmp_path / "out.csv").write_text("old")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -getattr(signal, name)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_writing_follows_a_link_and_keeps_permissions(edges, tmp_path):
    (target := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    run("cluster", edges, "-o", link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert target.read_text().startswith("vertex,cluster\n")


def test_a_named_pipe_is_written_to_and_not_replaced(edges, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run("cluster", edges, "-o", pipe)
        assert pipe.is_fifo() and reader.read().startswith(b"vertex,cluster\n")


def test_a_closed_pipe_ends_quietly_and_still_leaves_the_report(edges, tmp_path):
    with spawn("cluster", edges, "--report", tmp_path / "r.html", stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert (tmp_path / "r.html").exists()


def test_ctrl_c_ends_without_a_traceback_or_a_file(tmp_path):
    def hear_interrupts():  # a test run in the background inherits deafness
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    os.mkfifo(pipe := tmp_path / "edges.csv")
    process = spawn("cluster", pipe, "-o", tmp_path / "out.csv", stderr=PIPE, preexec_fn=hear_interrupts)
    with process:
        with pipe.open("w"):  # returns once the command is reading
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 130)
    assert list(tmp_path.iterdir()) == [pipe]


def test_a_terminal_gets_progress_and_obeys_no_name(tmp_path):
    path = write_two_cliques(tmp_path / "\x1b[2J.csv", AWKWARD_NAMES)
    screen, terminal = os.openpty()
    settings = {**os.environ, "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    with spawn("cluster", path, "-k", 2, stdout=terminal, stderr=terminal, env=settings) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), open(screen, "rb", buffering=0) as stream:
            while chunk := stream.read(4096):
                shown += chunk
    assert process.returncode == 0 and b"0:00:0" in shown
    assert b"\x1b[2J" not in shown and rb"\x1b[2Jgone" in shown and b"[bold]x[/bold]" in shown


def test_a_pipe_gets_utf_8_and_no_progress_in_any_locale(tmp_path):
    path = write_two_cliques(tmp_path / "東京.csv", AWKWARD_NAMES)
    settings = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    table, summary = spawn("cluster", path, "-k", 2, stdout=PIPE, stderr=PIPE, env=settings).communicate()
    assert "Zoë 東京".encode() in table
    assert summary.startswith(rb"\u6771\u4eac.csv: 2 clusters") and b"\x1b" not in summary


def modules_after(*arguments):
    script = (
        "import atexit, json, sys; from eigencut._cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], stdout=PIPE, check=True)
    return set(json.loads(done.stdout.splitlines()[-1]))


def test_commands_load_only_what_they_need(tmp_path):
    assert not modules_after("cluster", "--help") & {"scipy", "numba"}
    loaded = modules_after("cluster", EXAMPLE, "-k", 3, "--report", tmp_path / "r.html")
    assert not loaded & {"matplotlib", "PIL", "sklearn", "networkx", "pandas", "pyarrow", "dask"}
