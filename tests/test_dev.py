"""dev.py's installation, with a stand-in for pip."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
NO_WHEEL = "ERROR: No matching distribution found for torch"


@pytest.fixture
def dev(tmp_path):
    """dev(answer) installs with a pip that fails with `answer(arguments)` if that is not empty."""
    script = runpy.run_path(str(ROOT / "dev.py"))["install"].__globals__
    calls = []

    def install(answer):
        def pip_install(status, *arguments):
            calls.append(" ".join(arguments))
            if message := answer(calls[-1]):
                raise script["PipError"](message)

        script.update(VENV=tmp_path, pip_install=pip_install)
        script["venv"] = SimpleNamespace(create=lambda *args, **kwargs: None)
        script["install"](".")

    return SimpleNamespace(install=install, calls=calls)


def test_dev_says_the_size_and_installs_the_tested_torch_first_and_once(dev, capsys):
    for _ in range(2):
        dev.install(lambda call: "")
    pinned = (ROOT / "constraints.txt").read_text().splitlines()[1]
    assert dev.calls == [pinned, "--constraint constraints.txt --editable ."]
    assert " MB" in capsys.readouterr().err


@pytest.mark.parametrize("message", [NO_WHEEL, "ERROR: Cannot install torch==2.13.0 because"])
def test_dev_takes_other_versions_where_the_tested_torch_has_no_wheel(dev, capsys, message):
    dev.install(lambda call: message * call.startswith("torch=="))
    assert dev.calls[1].startswith("torch>=")
    assert dev.calls[2:] == ["--editable ."]
    assert "untested versions" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("failure", "calls", "advice"),
    [("No space left on device", 1, "No space left"), (NO_WHEEL, 2, "A light install")],
)
def test_dev_explains_a_failure_and_tries_again_next_time(dev, tmp_path, failure, calls, advice):
    with pytest.raises(SystemExit, match=advice):
        dev.install(lambda call: failure)
    assert len(dev.calls) == calls
    assert not list(tmp_path.iterdir())
