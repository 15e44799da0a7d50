"""What a person or a log sees while a command runs, and output that suits Windows."""

import errno
import io
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from psych_envs.cli import output, status
from psych_envs.cli.status import STATUS

MOOD = "MoodStabilizer-v0"


def wait_for(text, stream):
    deadline = time.monotonic() + 30
    while text not in stream.getvalue():
        assert time.monotonic() < deadline, stream.getvalue()
        time.sleep(0.005)


@pytest.fixture
def hurried(monkeypatch):
    for name in ("TICK_SECONDS", "QUIET_SECONDS"):
        monkeypatch.setattr(status, name, 0.005)
    monkeypatch.setattr(status, "LINE_SECONDS", 0.02)


def in_a_terminal(arguments, cwd, awaited):
    """Run a command in a pseudo-terminal. Once `awaited` shows, the file `seen` appears."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    options = {
        "stdout": theirs,
        "stderr": theirs,
        "cwd": cwd,
        "env": os.environ | {"TERM": "xterm"},
    }
    printed = b""
    with subprocess.Popen([sys.executable, "-m", "psych_envs", *arguments], **options):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 4096):
                printed += chunk
                if awaited in printed:
                    (cwd / "seen").touch()
        except OSError as error:  # Linux's way to say that the other end has closed.
            assert error.errno == errno.EIO
    os.close(ours)
    return printed.decode()


def on_screen(printed):
    """The lines that remain when each carriage return has gone back over its line."""
    lines = []
    for line in printed.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return [line for line in lines if line]


def test_a_terminal_shows_a_slow_import_and_then_only_the_refusal(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, time\nfor _ in range(3000):\n    os.path.exists('seen') or time.sleep(0.01)"
    )
    line = ["evaluate", MOOD, "--policy", "slow:absent"]
    printed = in_a_terminal(line, tmp_path, b"Loading libraries (0:")
    assert "Loading libraries (0:" in printed
    (only,) = on_screen(printed)
    assert only.startswith("psych-envs: error: cannot import the policy")


def test_the_status_line_yields_to_a_bar(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import glob, time\n"
        "pauses = [1.5]\n"
        "def act(obs):\n"
        "    if pauses and glob.glob('.*/0.part'):\n"
        "        time.sleep(pauses.pop())\n"
        "    return obs[..., 0].astype(int)\n"
    )
    line = ["dataset", MOOD, "--policy=slow:act", "--episodes=40000", "--out=d.npz"]
    printed = in_a_terminal(line, tmp_path, b"")
    during = printed[printed.index("Writing d.npz") : printed.index("100%")]
    assert "━" in during
    assert "(0:" not in during


@pytest.mark.usefixtures("hurried")
def test_a_log_gets_plain_lines_with_the_share_done(monkeypatch):
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    monkeypatch.setattr(sys, "stdout", results := io.StringIO())
    with STATUS.shown():
        wait_for("Working (0:", log)
        with output.progress_bar("Training") as on_progress:
            on_progress(0.25)
            wait_for("Training 25% (0:", log)
        print("{}")
    assert results.getvalue() == "{}\n"
    assert log.getvalue().isascii()
    assert not {"\r", "\x1b"} & set(log.getvalue())


def test_a_refusal_is_one_line_in_a_log_however_slow_the_imports(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(status, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(status, "LINE_SECONDS", 1.0)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "slow_to_import.py").write_text("import time; time.sleep(1.5)")
    done = cli("evaluate", MOOD, "--policy", "slow_to_import:absent")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)


def test_redirected_output_is_utf_8_even_where_the_default_is_cp1252(tmp_path):
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}

    def run(*arguments):
        command = [sys.executable, "-m", "psych_envs", *arguments]
        return subprocess.run(command, capture_output=True, env=windows, cwd=tmp_path)

    assert "√" in run("describe", "DepressionSwitch-v0").stdout.decode("utf-8")
    assert "'Łódź-v0'" in run("describe", "Łódź-v0").stderr.decode("utf-8")


@pytest.mark.parametrize(
    ("platform", "path", "word"),
    [
        ("win32", r"C:\runs\mood-1", r"C:\runs\mood-1"),
        ("win32", r"my runs\mood", r'"my runs\mood"'),
        ("win32", "R&D", '"R&D"'),
        ("linux", "runs/mood", "runs/mood"),
        ("linux", "$HOME; ls", "'$HOME; ls'"),
    ],
)
def test_a_printed_path_is_one_word_of_the_users_shell(monkeypatch, platform, path, word):
    monkeypatch.setattr(output, "sys", SimpleNamespace(platform=platform))
    assert output.quoted(path) == word


def test_a_missing_windows_folder_is_not_taken_for_a_module(cli):
    assert "no policy" in cli("evaluate", MOOD, "--policy", r"C:\runs\absent").err
