"""What Windows, a locked-down home folder and a fresh notebook do, each simulated."""

import _thread
import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from bayesdict import load
from bayesdict.verify.grading.isolation import run_apart
from bayesdict.verify.template import INSTALL_CELL
from tests.verify.test_marking import BOTH, rows_of


class WindowsConsole:
    """A stream that fails once its descriptor no longer leads where it did."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.first = os.fstat(descriptor)

    def write(self, text):
        if not os.path.samestat(self.first, os.fstat(self.descriptor)):
            raise OSError("[WinError 6] The handle is invalid")

    def flush(self):
        pass


def use_a_windows_console():
    sys.stdout = WindowsConsole(1)
    sys.stderr = WindowsConsole(2)


def chatter(text):
    for stream in sys.stdout, sys.stderr, sys.__stdout__:
        print(text, file=stream)
    os.write(1, text.encode())
    return "done"


def work_until_killed(folder):
    (folder / "began").touch()
    time.sleep(20)
    (folder / "ended").touch()


def test_a_quiet_job_may_print_on_a_windows_console(capfd):
    assert list(run_apart(chatter, ["λ"], 10, use_a_windows_console, quiet=True)) == ["done"]
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_stops_the_submission_in_hand_though_it_ends_no_read(tmp_path):
    def press_ctrl_c():
        while not (tmp_path / "began").exists():
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        list(run_apart(work_until_killed, [tmp_path], 60, int, quiet=True))
    assert not (tmp_path / "ended").exists()


@pytest.fixture
def open_elsewhere(monkeypatch):
    """A set of file names. As on Windows, those in it can be neither replaced nor deleted."""
    names = set()

    def refusing(operation):
        def attempt(*paths, **options):
            if Path(paths[-1]).name in names and Path(paths[-1]).exists():
                raise PermissionError(errno.EACCES, "Access is denied")
            return operation(*paths, **options)

        return attempt

    monkeypatch.setattr(Path, "replace", refusing(Path.replace))
    monkeypatch.setattr(Path, "unlink", refusing(Path.unlink))
    return names


def test_an_open_gradebook_loses_no_marks(run, open_elsewhere):
    Path("right.py").write_text(BOTH)
    for name in "marks.csv", "marks-2.csv":
        Path(name).write_text("earlier")
    open_elsewhere.add("marks.csv")
    code, _, err = run("check right.py --gradebook marks.csv")
    assert code == 2
    assert "marks-3.csv" in err
    assert rows_of(Path("marks-3.csv"))[1] == ["right.py", "1.0", "1", "1"]
    assert Path("marks.csv").read_text() == Path("marks-2.csv").read_text() == "earlier"


def test_an_open_model_file_loses_no_fit(run, open_elsewhere):
    Path("my.model").write_text("earlier")
    open_elsewhere.add("my.model")
    assert "my-2.model" in run("fit data.csv -o my.model --sweeps 2").err
    assert len(load("my-2.model").classes_) == 3


def test_an_open_checkpoint_ends_no_fit(run, open_elsewhere):
    open_elsewhere.add("model.checkpoint")
    code, _, err = run("fit data.csv -o model --sweeps 6 --set checkpoint_every=0")
    assert code == 0
    assert "open in another program" in err
    assert load("model").trace_["log_joint"].shape == (1, 7)
    assert sorted(os.listdir()) == ["data.csv", "model", "model-2.checkpoint", "model.checkpoint"]


HOLD = """
import sys
from pathlib import Path
from bayesdict.core.files import reserved
with reserved(Path(sys.argv[1])):
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("path", ["model", "model.checkpoint"])
def test_a_second_run_is_refused_until_the_first_is_killed(run, path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, path], **pipes) as first:
        first.stdout.readline()
        code, _, err = run("fit data.csv -o model --sweeps 2")
        first.kill()
    assert code == 2
    assert f"Another run is writing {path}." in err
    assert run("fit data.csv -o model --sweeps 2").code == 0
    assert sorted(os.listdir()) == ["data.csv", "model"]


def test_a_notebook_names_the_forgotten_upload(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path))
    installs = []
    shell.register_magic_function(lambda line: installs.append(line), magic_name="pip")
    assert "Upload it" in str(shell.run_cell(INSTALL_CELL).error_in_exec)
    Path("bayesdict.zip").touch()
    assert shell.run_cell(INSTALL_CELL).success
    assert installs == [f'install --quiet "{Path("bayesdict.zip").resolve()}"']
