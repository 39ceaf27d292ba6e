"""Schemata that are chosen after a run, read with that run's symbols."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpexp.analysis.stored_problem import behaviour_of
from gpexp.errors import located
from gpexp.programs.symbols import Symbols
from gpexp.schemata.notation import Schema, parse_schemata, with_symbols_of
from gpexp.store.reader import StoredRun


def schemata_of(run: StoredRun, texts: Sequence[str]) -> tuple[Symbols, list[Schema]]:
    """The run's symbols with any that only these schemata have, and the schemata."""
    with located("schema"):
        closed = bool(run.variant.symbols)
        symbols = with_symbols_of(texts, run.symbols, closed=closed)
        return symbols, parse_schemata(texts, symbols, partial(behaviour_of, run), closed=closed)


def with_schemata(run: StoredRun, texts: Sequence[str]) -> tuple[StoredRun, list[Schema]]:
    """The run, which then has those symbols too, and the schemata."""
    if not texts:
        return run, []
    symbols, schemata = schemata_of(run, texts)
    return replace(run, more_symbols=symbols), schemata
