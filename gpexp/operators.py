"""The operators and selections that DEAP lacks, as drop-ins for a toolbox's `mate`, `mutate` and `select`.

Each function here is made from the class that a study uses. Like DEAP's own, they draw from `random`, and operators
change their arguments in place and return a tuple. Each constant of a child is an object of its own.
"""

import functools
import inspect
import pkgutil
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from deap import gp

from gpexp.adapters.deap.form import Transcriber, edit
from gpexp.adapters.deap.nodes import Node, own_copy
from gpexp.adapters.deap.watching.observer import add_drop_in, note_writes
from gpexp.births import Edits
from gpexp.errors import InputError
from gpexp.evolution.models import DROP_INS, model_of
from gpexp.function_specs import FunctionSpec, KnownFunction
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.selection.base import Chances, Selection, SelectionCall
from gpexp.usercode.seeding import generator_from_random
from gpexp.variation.base import Brood, Variation
from gpexp.variation.breeding import Breeding

Tree: TypeAlias = gp.PrimitiveTree
_MOST_SYMBOLS = 1000
_thread = threading.local()


def _select(selection: Selection, individuals: Sequence[Tree], k: int) -> list[Tree]:
    if not k:
        return []
    if not len(individuals):
        raise InputError("there are no individuals to select from")
    if not all(each.fitness.valid for each in individuals):
        raise InputError("selection needs every individual to have a fitness; evaluate, then select")
    weighted = np.array([each.fitness.wvalues for each in individuals], float)
    call, rng = SelectionCall(weighted, np.ones(1), np.array(list(map(len, individuals))), k), generator_from_random()
    return [individuals[index] for index in selection.chances(call.candidates, rng).pick(k, rng)]


def _vary(operator: Variation, *trees: Tree) -> tuple[Tree, ...]:
    """By an operator that uses nothing but its parents. Each becomes the child that is rooted in it."""
    if not hasattr(_thread, "transcriber") or len(_thread.transcriber.symbols) > _MOST_SYMBOLS:
        _thread.transcriber = Transcriber()
    parents = np.arange(1 if operator.mirrors else len(trees))
    stages, scores = np.full(len(parents), operator.stage.value), np.full(len(trees), np.nan)
    brood = Brood(_thread.transcriber.trees(trees), parents, len(trees) - 1 - parents, stages, scores, None)
    edits, material, *_ = operator.draw_in_script(brood)
    mates = [list(tree) for tree in reversed(trees)]
    nodes = dict(zip(brood.trees.codes.tolist(), (node for tree in trees for node in tree), strict=True))
    mirrored = Edits(edits.child + 1, edits.stage, edits.graft, edits.added, edits.origin, edits.cut, edits.removed)
    return _edited(
        operator, trees, [edits, mirrored][: 1 + operator.mirrors], mates, [nodes[code] for code in material.tolist()]
    )


def _vary_from_set(operator: Variation, *trees: Tree, pset: gp.PrimitiveSetTyped) -> tuple[Tree, ...]:
    """By the engine's own plan, for a population of one. The nodes that it leaves alone stay what they are."""
    problem, only = _problem_of(pset, pset.prims_count + pset.terms_count), np.ones(1)
    form, breeding = problem.form(), Breeding({operator.stage: (1.0, operator)})
    pick = Chances.exact(only).pick
    births = breeding.draw(form.trees(trees), only, np.arange(0), pick, problem, generator_from_random())
    return _edited(operator, trees, births.steps, [[]], form.copies(Trees.of(births.symbols, [births.material]))[0])


@functools.lru_cache(8)
def _problem_of(pset: gp.PrimitiveSetTyped, symbols: int) -> Problem:
    """`symbols` is only part of the key: a set that has grown is a new problem."""
    return Problem(pset=pset, score=len, goal="max")


def _edited(
    operator: Variation, trees: Sequence[Tree], steps: Sequence[Edits], mates: list[Any], material: list[Node]
) -> tuple[Tree, ...]:
    for edits in steps:
        edit(trees, edits, mates, material)
        if operator.tells_its_cuts:
            note_writes(trees, edits)
    for tree in trees:
        list.__setitem__(tree, slice(None), list(map(own_copy, tree)))
    return tuple(trees)


_ARGUMENTS = {
    "selection": {"individuals": "The evaluated individuals to draw from.", "k": "How many to draw."},
    "crossover": {"first": "A parent. It becomes the first child.", "second": "The other parent, and child."},
    "mutation": {"individual": "The parent. It becomes the child."},
}
_EXAMPLES = {"rate": 0.1, "max_mean_size": 100}


def _drop_in(name: str, known: KnownFunction) -> Callable[..., Any]:
    assert known.role is not None and isinstance(known.model, str)
    kind, role = pkgutil.resolve_name(known.model), known.role
    fields = {option: kind.model_fields[field] for option, field in known.options.items()}
    needs_set = role == "mutation" and not kind.model_construct().traits.uses_only_parents
    described = _ARGUMENTS[role] | ({"pset": "The primitive set to draw from."} if needs_set else {})
    defaults = {option: field.default for option, field in fields.items() if not field.is_required()}
    plain = functools.partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    signature = inspect.Signature(
        [plain(each, default=defaults.get(each, inspect.Parameter.empty)) for each in (*described, *fields)]
    )

    def carry_out(given: inspect.BoundArguments) -> Any:
        values = defaults | given.arguments
        model = model_of(FunctionSpec(role, name, tuple((option, values[option]) for option in fields)))
        act: Any = _select if role == "selection" else _vary
        act = functools.partial(_vary_from_set, pset=values["pset"]) if needs_set else act
        return act(model, *map(values.get, _ARGUMENTS[role]))

    def drop_in(*arguments: Any, **options: Any) -> Any:
        return carry_out(signature.bind(*arguments, **options))

    needed = {"pset": "pset"} if needs_set else {}
    needed |= {option: str(_EXAMPLES.get(option, option)) for option in fields.keys() - defaults}
    alias = {"selection": "select", "crossover": "mate", "mutation": "mutate"}[role]
    described |= {option: f"{str(field.description).capitalize()}." for option, field in fields.items()}
    drop_in.__doc__ = (
        f"{inspect.getdoc(kind)}\n\nParameters\n----------\n"
        + "".join(f"{parameter}\n    {words}\n" for parameter, words in described.items())
        + f'\nExamples\n--------\n>>> toolbox.register("{alias}", gpexp.operators.{name}'
        + "".join(f", {option}={value}" for option, value in needed.items())
        + ")\n"
    )
    drop_in.__name__ = drop_in.__qualname__ = name
    drop_in.__signature__ = signature  # type: ignore[attr-defined]
    add_drop_in(drop_in, known)
    return drop_in


__all__ = sorted(DROP_INS)
globals().update({name: _drop_in(name, known) for name, known in DROP_INS.items()})
