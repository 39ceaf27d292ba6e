"""The infinite population of a linear problem with no limit, which reduces to equations in length."""

from collections.abc import Iterator

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.errors import located
from gpexp.evolution.scheme import scheme_of
from gpexp.problems import flat, one_then_zeros
from gpexp.programs.notation.parsing import parse_all
from gpexp.selection.base import NO_DRAWS, Candidates
from gpexp.selection.proportionate import Proportionate
from gpexp.store.manifest import Variant
from gpexp.theory.size import length_models
from gpexp.theory.size.length_models import FirstLengths, LengthState, Process
from gpexp.theory.size.limiting import limiting_shares
from gpexp.theory.size.program_glitch import glitched_programs


def is_linear_landscape(variant: Variant) -> bool:
    return variant.settings.problem in ("one-then-zeros", "flat") and variant.symbols.linear


def objection(variant: Variant) -> str | None:
    """Why the equations do not hold for the variant; None if they do."""
    settings, scheme = variant.settings, scheme_of(variant.settings)
    mix, by_program = scheme.breeding.mix, settings.problem == "one-then-zeros" or bool(glitches_of(variant).programs)
    if not is_linear_landscape(variant):
        return "only one-then-zeros and the flat landscape on linear programs reduce to equations in length"
    if mix.mutations or (mix.point_mutation_rate and by_program):
        return "the equations have no mutation"
    if not mix.is_plain_crossover:
        return "the equations are for standard crossover on nodes"
    if scheme.elitism:
        return "elitism has no meaning in an infinite population"
    if mix.limits.in_force or scheme.size_controls:
        return "the equations have no limit and no size control"
    if settings.problem == "one-then-zeros" and not (isinstance(scheme.rule, Proportionate) and scheme.goal == "max"):
        return "Theorems 4 and 5 need proportionate selection, so that every parent is fit"
    if not scheme.rule.by_shares_alone:
        return "the equations need a selection that goes by the scores and their shares alone"
    return None


def _process(variant: Variant) -> Process:
    scheme = scheme_of(variant.settings)

    def select(scores: Floats, shares: Floats) -> Floats:
        return scheme.rule.chances(Candidates(scores, np.arange(0), shares, scheme.goal), NO_DRAWS).p

    return Process(select, scheme.goal, scheme.breeding.mix.p_crossover, scheme.breeding.mix.p_copy)


def glitches_of(variant: Variant) -> flat.Glitches:
    """The variant's glitches. Under a grammar there are none, since glitches name programs and not derivations."""
    return flat.read_glitches(
        {} if variant.settings.grammar else variant.settings.options.get("glitches", {}), variant.symbols
    )


def states(variant: Variant, generations: int) -> Iterator[LengthState]:
    """Generations 0 to `generations` of a variant that has a model."""
    settings, start, glitches = variant.settings, _start(variant), glitches_of(variant)
    # With one terminal, the program of length 1 is the whole of that length.
    lengths = glitches.lengths | {len(codes): score for codes, score in glitches.programs.items() if not codes[1:]}
    if settings.problem == "one-then-zeros":
        model = length_models.one_then_zeros(start.lengths, _fit_at_start(start), _process(variant))
    elif programs := {codes[:-1]: score for codes, score in glitches.programs.items() if len(codes) > 1}:
        functions = int(np.count_nonzero(variant.symbols.arity))
        model = glitched_programs(start, functions, programs, lengths, _process(variant), generations)
    else:
        model = length_models.glitched_lengths(start.lengths, lengths, _process(variant))
    for generation in range(generations + 1):
        with located(f"generation {max(generation - 1, 0)}"):
            state = next(model)
        yield state


def _start(variant: Variant) -> FirstLengths:
    settings = variant.settings
    if settings.initial_programs:
        programs = parse_all(settings.initial_programs, variant.symbols)
        shares = np.full(len(programs), 1 / len(programs))
        return FirstLengths(np.bincount(programs.sizes) / len(programs), programs, shares)
    if settings.initial_mean_size is not None:
        mean = settings.initial_mean_size
        return FirstLengths(limiting_shares(np.arange(int(20 * mean)), 1, mean))
    least, most = settings.initial_depth or (0, 0)
    length = np.arange(most + 2)
    full = (length > least) / (most - least + 1)
    # `grow` goes on past each node with the functions' share of the symbols, until the tree's own depth.
    on = (variant.symbols.arity > 0).mean()
    grow = (length > 0) * on ** (length - 1.0) * (full + (1 - on) * (1 - np.cumsum(full)).clip(0))
    return FirstLengths({"full": full, "grow": grow}.get(settings.initial_method or "", (full + grow) / 2))


def _fit_at_start(start: FirstLengths) -> np.ndarray:
    if start.programs is None:
        length = np.arange(len(start.lengths))
        return start.lengths * (length > 1) * 0.5 ** (length - 1.0)
    fit = start.shares * one_then_zeros.score_flat(start.programs)
    return np.bincount(start.programs.sizes, fit, len(start.lengths))
