"""What a regression's programs compute: their outputs on the training cases, before any scaling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.behaviour.base import Behaviour, in_batches, keys_of
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.problems.regression.data import Cases
from gpexp.problems.regression.errors import plain_error, scaled_error
from gpexp.problems.regression.scoring import errors_and_lines
from gpexp.programs.symbols import Symbol, token
from gpexp.programs.trees import Trees

BITS, NOTHING = 24, 1e-12
"""Outputs are rounded to so many significant bits. One below this counts as 0; for inputs that are tiny, below less."""
TOLERANCE = 1e-10
"""A simplified program's outputs may differ by this share of each, or of their median size."""
FURTHER_POINTS, SHUFFLES = 200, 10


@dataclass(frozen=True, eq=False)
class Outputs(Behaviour):
    cases: Cases
    test: Cases | None
    scaled: bool

    @property
    def width(self) -> int:  # type: ignore[override]
        return 1 + len(self.cases.response) // 512

    def of_programs(self, programs: Trees) -> Ints:
        batches = in_batches(np.full(len(programs), len(self.cases.response)))
        return np.concatenate([keys_of(self._rounded(outputs(programs.take(rows), self.cases))) for rows in batches])

    def _rounded(self, values: Floats) -> Ints:
        """The leading bits of each, as an integer."""
        sizes = np.abs(self.cases.inputs).max(axis=1)
        values = np.where(np.abs(values) < NOTHING * sizes[sizes > 0].min(initial=1), 0.0, values)
        spare = np.uint64(53 - BITS)
        return (np.where(np.isnan(values), np.nan, values).view(np.uint64) + (1 << spare - 1)) >> spare

    @cached_property
    def points(self) -> Cases:
        """Where a simplified program must agree: on every case, and at further points within the inputs' ranges."""
        known = np.hstack([self.cases.inputs, *([self.test.inputs] if self.test else [])])
        ranges = known.min(axis=1, keepdims=True), known.max(axis=1, keepdims=True)
        inputs = np.hstack([known, np.random.default_rng(0).uniform(*ranges, (len(known), FURTHER_POINTS))])
        return Cases(self.cases.names, inputs, np.zeros(inputs.shape[1]))

    def are_like(self, programs: Trees, original: Trees) -> Bools:
        (wanted,) = outputs(original, self.points)
        usual = np.median(np.abs(wanted[np.isfinite(wanted)])) if np.isfinite(wanted).any() else 0
        return np.isclose(outputs(programs, self.points), wanted, TOLERANCE, TOLERANCE * usual, True).all(axis=1)

    def folded(self, subtree: Trees, parts: Trees) -> Trees:
        """As one constant; or as a + b × part, if it is that and the set has the functions."""
        (wanted,), symbols = outputs(subtree, self.points), subtree.symbols
        add, mul = (symbols.codes.get(Symbol(name, 2)) for name in ("add", "mul"))
        spread, forms = np.abs(wanted).max(), list[list[object]]()
        for part, values in zip(parts, outputs(parts, self.points), strict=True) if np.isfinite(spread) else ():
            error, intercept, slope = scaled_error(values, wanted)
            if not np.sqrt(error) <= TOLERANCE * spread:
                continue
            intercept, slope = (
                float(f"{each:.13g}") for each in (intercept * (abs(intercept) > 1e-13 * spread), slope)
            )
            form = [*([mul, slope] if slope != 1 else []), *part.tolist()]
            forms.append([intercept + 0.0] if not slope else [add, intercept, *form] if intercept else form)
        named = [
            [symbols.constant(repr(x), "") if type(x) is float else x for x in form]
            for form in forms
            if None not in form
        ]
        symbols = symbols.extended(each for form in named for each in form if isinstance(each, Symbol))
        return Trees.of(symbols, [np.array([symbols.codes.get(each, each) for each in form]) for form in named])  # type: ignore[call-overload]

    @np.errstate(all="ignore")
    def scores_without(self, program: Trees) -> dict[str, float]:
        """The median over several shuffles, since one may meet a pole. The scaling stays as it was."""
        _, intercept, slope = errors_and_lines(program, self.cases, self.scaled)[0]
        rng, scores = np.random.default_rng(0), {}
        for row, name in enumerate(self.cases.names):
            errors, inputs = [], self.cases.inputs.copy()
            for _ in range(SHUFFLES):
                rng.shuffle(inputs[row])
                (values,) = outputs(program, self.cases._replace(inputs=inputs))
                errors.append(plain_error(intercept + slope * values, self.cases.response)[0])
            scores[token(name)] = float(np.median(np.nan_to_num(errors, nan=np.inf, posinf=np.inf)))
        return scores


def outputs(programs: Trees, cases: Cases) -> Floats:
    """By program and case."""
    errors_and_lines(programs, cases, False, values := np.empty((len(programs), len(cases.response))))
    return values
