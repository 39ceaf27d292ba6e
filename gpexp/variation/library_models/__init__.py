"""Exact models of DEAP's and gplearn's operators and of our drop-ins, each as a `Usage` describes it."""

from functools import lru_cache

from gpexp.adapters.gplearn import usages as gplearn
from gpexp.errors import NoTheory
from gpexp.programs.symbols import Symbols
from gpexp.usage import Usage
from gpexp.variation.library_models import crossovers, drop_ins, mutations, of_gplearn
from gpexp.variation.library_models.base import OperatorModel

MODELS: dict[str, type[OperatorModel]] = {
    "cxOnePoint": crossovers.OnePoint,
    "cxOnePointLeafBiased": crossovers.LeafBiased,
    "mutUniform": mutations.Uniform,
    "mutNodeReplacement": mutations.NodeReplacement,
    "mutInsert": mutations.Insert,
    "mutShrink": mutations.Shrink,
    "mutEphemeral": mutations.Ephemeral,
    "one_point_crossover": drop_ins.Swap,
    "strict_one_point_crossover": drop_ins.Swap,
    "standard_crossover": drop_ins.Swap,
    "size_fair_crossover": drop_ins.SizeFair,
    "uniform_crossover": drop_ins.Uniform,
    "hoist": drop_ins.Hoist,
    "point_mutation": drop_ins.FromSet,
    "subtree_mutation": drop_ins.FromSet,
    "headless_chicken": drop_ins.FromSet,
    gplearn.CROSSOVER: of_gplearn.Crossover,
    gplearn.SUBTREE: of_gplearn.Subtree,
    gplearn.HOIST: of_gplearn.Hoist,
    gplearn.POINT: of_gplearn.Point,
}


@lru_cache(64)
def model_of(usage: Usage, symbols: Symbols) -> OperatorModel:
    """It depends on no population, so one serves every generation."""
    if usage.unmodelled:
        raise NoTheory(usage.without_model)
    return MODELS[usage.name](usage, symbols)
