"""A flat landscape: fitness 1 everywhere but for the glitches, on linear programs or on trees."""

from typing import Annotated, NamedTuple

import numpy as np
from deap import gp
from pydantic import Field

from gpexp.adapters.deap.form import DeapForm
from gpexp.behaviour.base import OneValue
from gpexp.common.arrays import Floats, Ints, groups_of
from gpexp.common.options import Model, Whole
from gpexp.errors import InputError, located
from gpexp.problem import Problem
from gpexp.problems import one_then_zeros
from gpexp.programs.notation.parsing import parse
from gpexp.programs.notation.reading import MAX_NODES
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees


class FlatOptions(Model):
    arity: Annotated[Whole, Field(ge=1, le=10)] = Field(1, description="arguments of every function; 1 is linear")
    glitches: dict[str, float] = Field({}, description="fitness by length or by program, as {2 = 0.0}")


class Glitches(NamedTuple):
    """The fitness of some lengths, and of some programs by their codes. A program's own comes first."""

    lengths: dict[int, float]
    programs: dict[tuple[int, ...], float]


def read_glitches(glitches: dict[str, float], symbols: Symbols) -> Glitches:
    result = Glitches({}, {})
    for key, fitness in glitches.items():
        with located("glitches"):
            if not (key.isascii() and key.strip().isdigit()):
                codes = tuple(parse(key, symbols).tolist())
                if result.programs.setdefault(codes, fitness) != fitness:
                    raise InputError(f'"{key}" gives a second fitness to one program')
            elif key.strip().startswith("0"):
                raise InputError(f'"{key}" is not a length; to mean a program, write it in brackets, as "(0+ 0)"')
            elif len(key) > 12 or int(key) > MAX_NODES:
                raise InputError(f"length {key} is over the limit of {MAX_NODES:,} nodes")
            elif (int(key) - 1) % symbols.widest:
                raise InputError(f"no program of arity {symbols.widest} has {key} nodes")
            else:
                result.lengths[int(key)] = fitness
    return result


def build(options: FlatOptions) -> Problem:
    pset = one_then_zeros.primitives() if options.arity == 1 else _tree_primitives(options.arity)
    form = DeapForm(pset)
    glitches = read_glitches(options.glitches, form.symbols)
    program_sizes = {len(codes) for codes in glitches.programs}

    def score(individual: gp.PrimitiveTree) -> float:
        fitness = glitches.lengths.get(len(individual), 1.0)
        if len(individual) in program_sizes:
            return glitches.programs.get(tuple(form.trees([individual]).codes.tolist()), fitness)
        return fitness

    def score_flat(programs: Trees) -> Floats:
        scores = np.ones(len(programs))
        for length, fitness in glitches.lengths.items():
            scores[programs.sizes == length] = fitness
        for codes, fitness in glitches.programs.items():
            alike = np.flatnonzero(programs.sizes == len(codes))
            scores[alike[(programs.take(alike).codes.reshape(-1, len(codes)) == codes).all(axis=1)]] = fitness
        return scores

    depth = 9 if options.arity == 1 else 2
    return Problem(
        pset=pset,
        score=score,
        score_flat=score_flat,
        behaviour=one_then_zeros.SUM if options.arity == 1 else OneValue(_tables),
        goal="max",
        initial_method="full",
        initial_depth=(depth, depth),
    )


def _tree_primitives(arity: int) -> gp.PrimitiveSet:
    pset = gp.PrimitiveSet("main", 2)
    pset.renameArguments(ARG0="x", ARG1="y")
    pset.addPrimitive(lambda *arguments: min(arguments), arity, name="f")
    pset.addPrimitive(lambda *arguments: max(arguments), arity, name="g")
    return pset


def _tables(programs: Trees) -> Ints:
    """What each node's subtree gives for x and y of 0 and 1, as four bits. There min is AND, and max is OR."""
    names = np.array([each.name for each in programs.symbols])[programs.codes]
    tables = np.where(names == "x", 0b0011, 0b0101)
    for nodes in groups_of(programs.node_heights)[1:]:
        below = tables[programs.arguments_of(nodes)]
        tables[nodes] = np.where(names[nodes] == "f", np.bitwise_and.reduce(below, 1), np.bitwise_or.reduce(below, 1))
    return tables
