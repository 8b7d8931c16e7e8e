"""An error that the user can fix ends a command with one line, and a closed pipe with none."""

import errno
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kabsa.utils.errors import KabsaError, describe_error, is_interrupt
from kabsa.utils.files import write_atomically

SCRIPT = """
import logging, os, sys, time
from pathlib import Path
from kabsa.cli import main
from kabsa.utils.files import write_atomically
main.command("example")(lambda: exec(sys.argv[1]))
main(["example"])
"""
NOBODY_UID = 65534


def start_command(body, **options):
    """Start the real command group, with a subcommand that executes `body`."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment} | options
    return subprocess.Popen([sys.executable, "-c", SCRIPT, body], text=True, **options)


def run_command(body, **options):
    """Return the exit code and the lines of stderr."""
    process = start_command(body, **options)
    _, stderr = process.communicate()
    return process.returncode, stderr.splitlines()


def wrap_error(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (KabsaError("a.csv, line 2: bad label."), "a.csv, line 2: bad label."),
        (KabsaError("line 2: 'No space left on device'"), "line 2: 'No space left on device'"),
        (KeyboardInterrupt(), "Interrupted."),
        (wrap_error(ImportError("initialization failed"), KeyboardInterrupt()), "Interrupted."),
        (MemoryError(), "Out of memory."),
        (wrap_error(KabsaError("tokenizer.json is damaged"), MemoryError()), "Out of memory."),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "Out of memory."),
        (ImportError("a.so: failed to map segment from shared object"), "Out of memory."),
        (OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)), "Out of memory."),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "Out of GPU memory."),
        (Exception("I/O error: No space left on device (os error 28)"), "The disk is full ("),
        (OSError(errno.EDQUOT, os.strerror(errno.EDQUOT), ".partial-a"), "The disk is full at a "),
        (OSError(errno.EISDIR, "Is a directory", "out/.partial-a"), "out/a: Is a directory."),
        (OSError(errno.EISDIR, "Is a directory", "a.partial-b"), "a.partial-b: Is a directory."),
        (OSError("cannot open 'out/.partial-a':\nbusy"), "cannot open 'out/a': busy."),
    ],
)
def test_user_errors_get_one_line(error, expected):
    assert describe_error(error).startswith(expected)
    assert "\n" not in describe_error(error)
    assert is_interrupt(error) == (expected == "Interrupted.")


@pytest.mark.parametrize(
    "error",
    [RuntimeError("shape mismatch"), ImportError("no name"), KeyError("CUDA out of memory")],
)
def test_bugs_get_no_message(error):
    assert describe_error(error) is None


def test_message_names_the_output_instead_of_its_temporary_path(tmp_path):
    with pytest.raises(FileNotFoundError) as raised, write_atomically(tmp_path / "model") as path:
        (path / "kabsa.json").read_text()
    assert describe_error(raised.value).startswith(f"{tmp_path}/model/kabsa.json: No such file")


def test_bug_keeps_its_traceback():
    assert run_command("1 / 0")[1][0].startswith("Traceback")


@pytest.mark.parametrize("line_count", [1, 100_000], ids=["buffered", "written"])
def test_closed_pipe_is_silent(line_count):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "w") as pipe:
        assert run_command(f"print('row\\n' * {line_count})", stdout=pipe) == (141, [])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_stdout_on_a_full_disk_is_reported_once():
    with Path("/dev/full").open("w") as full_device:
        exit_code, (line,) = run_command("print('row')", stdout=full_device)
    assert exit_code == 1
    assert line.startswith("Error: The disk is full")


def test_interrupt_prints_one_line():
    process = start_command(
        "print(flush=True); time.sleep(600)",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` would ignore it
    )
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1] == "Interrupted.\n"
    assert process.returncode == 130


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
@pytest.mark.parametrize("body", ["bytearray(2**31)", "import torch"])
def test_memory_limit_prints_one_line(body):
    exit_code, (line,) = run_command(
        body, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 * 2**20,) * 2)
    )
    assert exit_code == 1
    assert line.startswith("Error: Out of memory.")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("with write_atomically(Path('results/out.csv')): pass", "write results/out.csv"),
        ("Path('results/.out.csv.lock').touch()", "write to the directory {}/results"),
    ],
    ids=["output", "internal file"],
)
def test_read_only_directory_is_named(statement, expected, tmp_path):
    (tmp_path / "results").mkdir(mode=0o555)
    tmp_path.chmod(0o755)
    body = f"""
if os.getuid() == 0:  # permissions do not apply to root
    os.setuid({NOBODY_UID})
{statement}
"""
    exit_code, (line,) = run_command(body, cwd=tmp_path)
    assert exit_code == 1
    assert f"Cannot {expected.format(tmp_path)}: Permission denied" in line


def test_warnings_are_plain_lines_despite_a_root_handler():
    body = "logging.basicConfig(); logging.getLogger('kabsa.corpus').warning('%d rows', 2)"
    assert run_command(body) == (0, ["2 rows"])
