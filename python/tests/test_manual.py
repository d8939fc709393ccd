"""The code of docs/python.md runs, and prints what the page shows."""

import pathlib
import re
import shutil

import pytest

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "python.md"


@pytest.mark.skipif(not shutil.which("gnuplot"), reason="gnuplot is not installed")
def test_the_manual(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    blocks = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE.read_text(), re.S)
    assert len(blocks) >= 4
    for code, shown in blocks:
        exec(code, names)
        assert capsys.readouterr().out.split() == shown.split()
    assert "Smallest" in (tmp_path / "jct.svg").read_text()
