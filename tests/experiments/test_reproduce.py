import numpy as np
import pandas as pd
import pytest

from gpexp.analysis.paper import figures as papers
from gpexp.analysis.paper import size_claims
from gpexp.analysis.paper.claims import FAILS, HOLDS, UNDECIDED, if_within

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
    assert set(claims.status) == {HOLDS, FAILS, UNDECIDED}
    assert set(claims.status[claims.section == 4.3]) == {HOLDS}
    assert len(claims) == len(pd.read_csv(folder / "claims.csv")) == 24
    assert "at the other scale" in command("reproduce", "--out", folder).err


@pytest.mark.parametrize(("later_growth", "status"), [(50, HOLDS), (1, FAILS)])
def test_a_claim_follows_its_evidence(later_growth, status):
    generation = np.arange(100)
    size = 10 + generation + (later_growth - 1) * np.maximum(generation - 40, 0)
    run = pd.DataFrame({"generation": generation, "mean_size": size, "best_fitness": generation < 40})
    assert size_claims.starts_when_solved(pd.concat(run.assign(run=number) for number in range(10)))[0] == status
    assert size_claims.starts_when_solved(run.assign(run=0))[0] == UNDECIDED


def test_an_interval_decides_only_when_it_lies_to_one_side():
    assert [if_within(*interval, 2, np.inf) for interval in ((3, 4), (1, 3), (0, 1))] == [HOLDS, UNDECIDED, FAILS]
