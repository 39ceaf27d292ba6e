"""Each knock-out removes its mechanism, and leaves the operator without a bias of its own."""

import numpy as np
import pandas as pd
import pytest

from gpexp.errors import InputError

CHAINS = [f"{'(INC ' * a}{'(IGNORE ' * (b > 0)}{'(INC ' * b}0{')' * (a + b + (b > 0))}" for a, b in ((9, 1), (2, 30))]


def children(study, knock_out):
    """One generation of two kinds of parent, with much and with little inviable code, and no selection."""
    keys = {"selection": "tournament", "tournament_size": 1, "crossover_rate": 1.0, "engine": "compiled"}
    results = study(
        problem="inc-ignore",
        initial_programs=CHAINS,
        population=20_000,
        generations=1,
        runs=1,
        knock_out=knock_out,
        **keys,
    )
    (run,) = results.stored
    edits, rows = run.frame("edits"), run.frame("individuals").query("generation == 1")
    parent = rows.parent.to_numpy()[edits.child] % 2
    assert len(edits) == 20_000
    return pd.DataFrame(
        {"parent": parent, "safe": edits.cut > np.where(parent, 2, 9), "grew": edits.added - edits.removed}
    )


def z_of(values):
    return values.mean() / values.sem()


@pytest.mark.parametrize("knock_out", ["none", "protection", "removal-bias", "both"])
def test_a_knock_out_removes_its_own_mechanism(study, knock_out):
    born, true = children(study, knock_out), np.array([2 / 12, 31 / 34])
    wanted = [true.mean()] * 2 if knock_out in ("protection", "both") else true
    assert born.groupby("parent").safe.mean().tolist() == pytest.approx(list(wanted), abs=0.015)
    assert (abs(z_of(born.grew[born.safe])) < 3.5) == (knock_out in ("removal-bias", "both"))
    assert abs(z_of(born.grew)) < 3.5


def test_the_figure_gives_the_ratio_to_the_intact_runs(study):
    keys = {"problem": "inc-ignore", "selection": "tournament", "generations": 30, "runs": 1, "log": "summary"}
    results = study(**keys, sweep={"knock_out": ["none", "both"]})
    intact, without = results.table("generations", generation=30).mean_size
    assert results.figure_data("knock_outs").ratio.tolist() == pytest.approx([without / intact])


@pytest.mark.parametrize("keys", [{"problem": "onemax"}, {"problem": "xor", "crossover": "one-point"}])
def test_it_is_refused_where_it_has_no_meaning(study, keys):
    with pytest.raises(InputError, match="knock_out"):
        study(**keys, knock_out="both")
