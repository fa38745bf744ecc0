"""The command's quick start and end lose no output, clean-up or exit status."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bodycast.perception.holistic import quiet_stderr


def python(code, **streams):
    """Run code with buffered output, as a command has in a pipe."""
    variables = {name: each for name, each in os.environ.items() if name != "PYTHONUNBUFFERED"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-c", code], env=variables, text=True, **streams)


def command(body, **streams):
    """Run `bodycast` with some statements in a subcommand's place."""
    code = "import atexit, sys, threading\nfrom bodycast import cli\n"
    code += f"def work(argv): {body}\ncli._dispatch = work\nraise SystemExit(cli.run())"
    return python(code, **streams)


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("return 0", 0, ""),
        ("return 1", 1, ""),
        ("sys.exit(2)", 2, ""),
        ("raise KeyboardInterrupt", 130, ""),
        ("raise cli.BodycastError('No.')", 1, "bodycast: No."),
        ("raise ValueError", 1, "ValueError"),
    ],
)
def test_threads_and_exit_handlers_finish_and_the_status_stays(ending, status, said):
    later = "atexit.register(print, 'handler'); threading.Timer(0.05, print, ['thread']).start()"
    done = command(f"{later}; {ending}")
    assert (done.returncode, done.stdout.split()) == (status, ["thread", "handler"])
    assert done.stderr.rstrip().rpartition("\n")[2] == said


@pytest.mark.skipif(os.name != "posix", reason="Windows gives another error")
@pytest.mark.parametrize("flush", [False, True])
def test_a_reader_that_has_gone_ends_the_command_quietly(flush):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(f"print('done', flush={flush}); return 0", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_output_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("w") as full:
        done = command("print('done'); return 0", stdout=full)
    assert done.returncode and done.stderr.count("No space left") == 1


def test_a_process_without_a_console_runs_and_ends(monkeypatch):
    done = command("sys.stdout = None; return 0")
    assert (done.returncode, done.stderr) == (0, "")
    monkeypatch.setattr(sys, "stderr", None)
    with quiet_stderr():
        pass


def test_torchs_tracing_is_imported_only_for_its_optimizers():
    done = python("""
import sys
from bodycast.cli import skip_unused_imports

skip_unused_imports()
import torch
print("torch._refs" in sys.modules)
weights = torch.ones(1, requires_grad=True)
weights.backward()
torch.optim.SGD([weights], 0.5).step()
print(weights.item(), hasattr(torch.export, "export"))
""")
    assert done.stdout.split() == ["False", "0.5", "True"]


def test_preloading_imports_in_one_thread_and_gives_stderr_back():
    done = python("""
import sys, threading
from bodycast.cli import preloading, skip_unused_imports

def note(event, arguments):
    if event == "import" and threading.current_thread() is not threading.main_thread():
        print("beside:", arguments[0])

sys.addaudithook(note)
skip_unused_imports()
try:
    with preloading():
        raise KeyboardInterrupt
except KeyboardInterrupt:
    from bodycast.perception.holistic import load_detector
    print(load_detector.cache_info().currsize, "matplotlib" in sys.modules, file=sys.stderr)
""")
    assert (done.stdout, done.stderr) == ("", "1 False\n")
