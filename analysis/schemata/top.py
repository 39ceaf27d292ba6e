"""Schemata worth watching. They are picked with hindsight, so none of them ever enters a verdict."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.common.scores import Goal, merit
from gpexp.evolution.loop import Generation
from gpexp.programs.distinct import Classes, distinct_subtrees, distinct_trees
from gpexp.programs.notation.printing import texts
from gpexp.programs.trees import Trees
from gpexp.schemata.like import Runner, no_problem
from gpexp.schemata.matching import membership, totals
from gpexp.schemata.patterns import Kind, Patterns
from gpexp.schemata.search import Measure, best_schemata
from gpexp.store.summary import class_means, finite_mean, headroom, mean_of

TOP_KINDS = ("fixed", "rooted", "subtree", "behaviour")
RANKINGS = ("frequent", "fittest", "growing")
COLUMNS = ["kind", "by", "rank", "schema", "count", "mean_fitness", "growth", "order", "exhaustive"]


def _rounded(values: Floats | float) -> Floats:
    """The values rounded to 40 bits, so that rounding error breaks no tie."""
    mantissa, exponent = np.frexp(np.minimum(np.maximum(values, -1e308), 1e308))
    return np.ldexp(np.rint(mantissa * 2**40), exponent - 40)


@kernel
def _first_totals(masks: Bools, copies: Ints, values: Floats, most: int) -> tuple[Floats, Ints]:
    """For each row of the masks: the total value of the first `most` copies that it picks, and how many there are."""
    totals, taken = np.zeros(len(masks)), np.zeros(len(masks), np.int64)
    for row, mask in enumerate(masks):
        for place in range(len(mask)):
            if taken[row] == most:
                break
            own = min(copies[place] * mask[place], most - taken[row])
            totals[row], taken[row] = totals[row] + own * values[place], taken[row] + own
    return totals, taken


class Ranker:
    """Ranks the schemata of one generation. Growth is the change in count per program since an earlier one."""

    def __init__(
        self,
        now: Generation,
        before: Generation,
        goal: Goal | None,
        limit: int,
        least_count: int,
        least_order: int,
        runner: Runner = no_problem,
    ) -> None:
        self.now, self.before, self.goal, self.runner = now, before, goal, runner
        self.limit, self.least_count, self.least_order = limit, least_count, least_order
        same, earlier = distinct_trees(now.population), distinct_trees(before.population)
        scores = class_means(same, now.scores)
        order = np.argsort(-merit(scores, goal), kind="stable")
        self.programs = now.population.take(same.first[order])
        self.counts = np.bincount(same.label)[order]
        self.scores = scores[order]
        self.scale = headroom(scores)
        self._merits = np.nan_to_num(merit(self.scores, goal) / self.scale)
        self.scored = same.total(np.isfinite(now.scores))[order]
        self.earlier = before.population.take(earlier.first)
        self.earlier_shares = np.bincount(earlier.label) / len(before.scores)

    def table(self, kind: str, rankings: tuple[str, ...] = RANKINGS) -> pd.DataFrame:
        tables = (
            self._subtrees(rankings, by_behaviour=kind == "behaviour")
            if kind in ("subtree", "behaviour")
            else (self._schemata("fixed" if kind == "fixed" else "rooted", by) for by in rankings)
        )
        ranked = [
            table.assign(kind=kind, by=by, rank=np.arange(1, len(table) + 1))
            for by, table in zip(rankings, tables, strict=True)
        ]
        return pd.concat([table for table in ranked if len(table)] or ranked, ignore_index=True)[COLUMNS]

    def _mean_fitness(self, members: Ints) -> float:
        return finite_mean(self.scores[members], self.scored[members])

    def _growth(self, members: Ints, schema: Patterns) -> float:
        return float(
            self.counts[members].sum() / len(self.now.scores)
            - totals(schema, self.earlier, [self.earlier_shares])[0, 0]
        )

    def _best_mean(self, members: Ints, masks: Bools) -> Floats:
        """The mean merit of the best `least_count` programs, which come first. One with no score may be as good."""
        most = 1 if (self.scored[members] < self.counts[members]).any() else self.least_count
        totals, taken = _first_totals(masks, self.scored[members], self._merits[members], most)
        return _rounded(np.fmax(mean_of(totals, taken, self.scale), -np.inf))

    def _schemata(self, kind: Kind, by: str) -> pd.DataFrame:
        def share(members: Ints, masks: Bools) -> Floats:
            return (masks @ self.counts[members] / len(self.now.scores)).round(9)

        sign = -1 if self.goal == "min" else 1
        measure = {
            "frequent": Measure(lambda members, _: round(self.counts[members].sum() / len(self.now.scores), 9), share),
            "fittest": Measure(lambda members, _: float(_rounded(sign * self._mean_fitness(members))), self._best_mean),
            "growing": Measure(lambda members, schema: round(self._growth(members, schema), 9), share),
        }[by]
        limits = {"limit": self.limit, "least_count": self.least_count, "least_order": self.least_order}
        found, rows = best_schemata(self.programs, self.counts, kind, measure, **limits), []
        for schema in found.schemata:
            members = np.flatnonzero(membership(schema, self.programs)[0])
            measures = self.counts[members].sum(), self._mean_fitness(members), self._growth(members, schema)
            rows.append((texts(schema.trees)[0], *measures, schema.order[0], found.exhaustive))
        return pd.DataFrame(rows, columns=COLUMNS[3:])

    def _subtrees(self, rankings: tuple[str, ...], *, by_behaviour: bool) -> Iterator[pd.DataFrame]:
        """The best subtrees by each ranking. They are no more than the nodes, so all are measured.

        A behaviour is written as the smallest subtree that has it.
        """
        both, nobody = Trees.join([self.programs, self.earlier]), np.zeros(len(self.earlier))
        same = distinct_subtrees(both)
        if by_behaviour:
            label = pd.factorize(self.runner().of_subtrees(both)[same.first])[0]
            same = Classes(label[same.label], same.first[np.unique(label, return_index=True)[1]])
        values = (self.counts, self.scored, self.scored * np.nan_to_num(self.scores / self.scale))
        count, scored, total = (same.total(both.per_node(np.append(value, nobody))) for value in values)
        earlier = same.total(both.per_node(np.append(np.zeros(len(self.programs)), self.earlier_shares)))
        columns = {
            "count": count.astype(np.int64),
            "mean_fitness": mean_of(total, scored, self.scale),
            "growth": count / len(self.now.scores) - earlier,
        }
        table = pd.DataFrame(columns | {"order": both.spans[same.first].astype(np.int64), "node": same.first})
        table = table[(table["count"] >= self.least_count) & (table.order >= self.least_order)]
        keys = {"frequent": table["count"], "fittest": merit(table.mean_fitness, self.goal), "growing": table.growth}
        for by in rankings:
            best = (
                table.assign(key=_rounded(keys[by]))
                .dropna(subset="key")
                .nlargest(self.limit, ["key", "count", "order"])
            )
            subtrees = both.subtrees(best.node.to_numpy(np.int64), best.order.to_numpy())
            yield best.assign(
                schema=[f"{{{'like ' * by_behaviour}{text}}}" for text in texts(subtrees)], exhaustive=True
            )
