import runpy
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_polynomial_srm(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "picture.png")])
    runpy.run_path(str(EXAMPLES / "polynomial_srm.py"))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:5]]
    assert [row[1] for row in rows] == ["3", "6", "15", "45"]
    assert [row[3] for row in rows] == ["0.5984", "0.7384", "0.9781", "1.3063"]
    assert all(float(row[6]) < float(row[5]) for row in rows)
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
