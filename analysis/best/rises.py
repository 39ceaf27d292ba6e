"""When a program's subtrees became common: as they are written, and as whatever computes the same."""

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.stored_problem import behaviour_of, why_unscored
from gpexp.programs.distinct import distinct_subtrees
from gpexp.store.reader import StoredRun

COMMON = 0.1
"""A subtree has *risen* once this share of the programs hold it."""


def has_subtree_behaviours(run: StoredRun) -> bool:
    return not (why_unscored(run) or run.settings.grammar)


def shares_by_behaviour(story: Ancestors) -> pd.DataFrame:
    """By generation and node, the share of the programs that hold a subtree which computes what that node's does."""
    behaviour, shares = behaviour_of(story.run), {}
    keys, of_node = np.unique(behaviour.of_subtrees(story.program), return_inverse=True)
    for each in story.run.generations():
        kinds = pd.Index(keys).get_indexer(behaviour.of_subtrees(programs := each.population))
        holds, found = np.zeros((len(keys), len(programs)), bool), np.flatnonzero(kinds >= 0)
        holds[kinds[found], programs.offsets.searchsorted(found, "right") - 1] = True
        shares[each.number] = holds.mean(axis=1)[of_node]
    return pd.DataFrame(shares).T.rename_axis(index="generation", columns="node")


def rises(story: Ancestors, by_behaviour: pd.DataFrame) -> pd.DataFrame:
    """For each distinct subtree of two nodes or more, the generation in which it rose each way, if it ever did."""
    program, by_form = story.program, story.blocks().pivot(index="generation", columns="node", values="share")
    nodes = np.unique(distinct_subtrees(program).label, return_index=True)[1]
    nodes = np.sort(nodes[program.spans[nodes] > 1])
    table = pd.DataFrame({"node": nodes, "size": program.spans[nodes]})
    for name, shares in (("by_form", by_form), ("by_behaviour", by_behaviour)):
        has_risen = shares[nodes] >= COMMON
        table[name] = has_risen.idxmax().where(has_risen.any()).astype("Int64").array
    return table
