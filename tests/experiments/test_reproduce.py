import pandas as pd

from gpexp.analysis.paper import figures as papers

FIGURES = ["size-1a", "size-1b", "size-2", "size-3a", "size-3b", "size-4", "review-1a", "review-1b", "review-1c"]


def test_a_quick_reproduction_has_every_figure_and_claim(command, tmp_path, monkeypatch):
    stamps, stamped = [], papers.stamped
    monkeypatch.setattr(papers, "stamped", lambda draw, stamp, data: stamps.append(stamp) or stamped(draw, stamp, data))
    claims = command("reproduce", "--quick", "--jobs", 1).table
    folder = tmp_path / "results/reproduce-quick"
    drawn = {path.stem for path in folder.glob("figures/*.png")}
    assert drawn >= set(FIGURES)
    assert len(stamps) == len(drawn)
    assert "small scale" in stamps[0]
    assert set(claims.kind) == {"theorem", "conjecture", "observation"}
    assert set(claims.status[claims.kind == "theorem"]) == {"holds"}
    assert set(claims.status[claims.section == 4.3]) == {"reproduced"}
    assert claims.settings.notna().tolist() == (claims.kind != "theorem").tolist()
    assert len(claims) == len(pd.read_csv(folder / "claims.csv")) == 28
    assert set(pd.read_csv(folder / "assumptions.csv").seeds) == {"search", "fresh"}
    assert "at the other scale" in command("reproduce", "--out", folder).err
