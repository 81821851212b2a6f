import pytest

from fastfair.cli import main


def test_the_demo_fails_before_erasure_and_passes_after(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["demo", "-o", str(tmp_path / "demo.html")])
    assert stop.value.code == 0
    rows = {line.split()[0]: line.split() for line in capsys.readouterr().out.splitlines() if line}
    assert rows["Verdict"][1:] == ["fail", "pass"]
    assert float(rows["F1"][-1]) > 0.9  # 0.1 by chance
    page = (tmp_path / "demo.html").read_text()
    assert page.index("Pass:") < page.index("Before and after") < page.index("Details")
