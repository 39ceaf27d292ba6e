"""A recorded program as one of the script's own individuals again."""

from collections.abc import Callable, Sequence

from deap import gp

from gpexp.adapters.deap.individuals import Individual
from gpexp.adapters.deap.nodes import Node, TypeNames, is_ephemeral, nodes_of, own_copy
from gpexp.errors import InputError
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees


def individual_from(symbols: Symbols, sets: Sequence[gp.PrimitiveSetTyped]) -> Callable[[Trees], gp.PrimitiveTree]:
    """Gives the individual for one program. It uses the latest of the script's sets that has all the symbols."""
    kinds = [each for each in gp.PrimitiveTree.__subclasses__() if each is not Individual] or [gp.PrimitiveTree]
    for pset in reversed(sets):
        types = TypeNames(whole_set=False)
        own = {_key(types.symbol_of(node)): node for node in nodes_of(pset) if not is_ephemeral(node)}
        by_name = {name: kind for kind, name in types.items()} | {types[each.ret]: each.ret for each in nodes_of(pset)}
        nodes = [own.get(_key(symbol)) or _constant(symbol, by_name) for symbol in symbols]
        if all(node or symbol.role in ("ephemeral", "start") for node, symbol in zip(nodes, symbols, strict=True)):
            return lambda program: kinds[-1](own_copy(nodes[code]) for code in program.codes.tolist())
    raise InputError("the run has symbols that are neither numbers nor in one of the script's primitive sets")


def _key(symbol: Symbol) -> tuple[object, ...]:
    return symbol.name, symbol.signature


def _constant(symbol: Symbol, types: dict[str, type]) -> Node | None:
    value = None if symbol.arity else constant_value(symbol.name)
    return None if value is None else gp.Terminal(value, False, types.get(symbol.returns, object))
