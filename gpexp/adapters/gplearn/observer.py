"""Noting each generation of an estimator, whose programs say themselves how they were born.

gplearn drops programs as it goes, and has no callback. But the latest generation is whole whenever it shares out the
next among its workers, and when `fit` returns.
"""

import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from gplearn import genetic

from gpexp.adapters import hooks
from gpexp.adapters.gplearn import names
from gpexp.adapters.sources import digest
from gpexp.adapters.watch import Watch, watches
from gpexp.common.arrays import Ints
from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbol, token
from gpexp.recording import sites
from gpexp.recording.events import COPY, CROSSED, DRAWN, FOUND, MUTATED, NEW, RESCORED, Write

sites.libraries.update(("gplearn", "sklearn"))


def digests() -> dict[str, str]:
    functions = {name: getattr(genetic._Program, name, None) or getattr(genetic, name) for name in names.CHECKED}
    return {name: digest(code) if (code := getattr(each, "__code__", None)) else "" for name, each in functions.items()}


def alphabet_of(program: Any) -> tuple[list[Symbol], list[Symbol]]:
    """The symbols of the functions and of the features that a program can be built from."""
    given = program.feature_names
    labels = given if given is not None else (f"X{n}" for n in range(program.n_features))
    functions = [Symbol(token(each.name), each.arity) for each in program.function_set]
    return functions, [Symbol(token(str(name)), 0) for name in labels]


def symbols_of(nodes: list[Any], features: list[Symbol]) -> list[Symbol]:
    return [
        names.constant(node)
        if isinstance(node, float)
        else features[node]
        if isinstance(node, int | np.integer)
        else Symbol(token(node.name), node.arity)
        for node in nodes
    ]


def _span(symbols: list[Symbol], start: int) -> int:
    end, wanted = start, 1
    while wanted:
        wanted, end = wanted + symbols[end].arity - 1, end + 1
    return end - start


def _first_not_in(places: list[int], start: int) -> int:
    return min(set(range(start, start + len(places) + 1)) - set(places))


def _writes(birth: dict[str, Any], child: list[Symbol]) -> list[Write]:
    """`parent_nodes` are the nodes that went, and `donor_nodes` those that were *not* donated."""
    removed = [int(each) for each in birth["parent_nodes"]]
    if names.BY_METHOD[birth["method"]] == names.POINT or not removed:
        return [(place, 1, 1, NEW) for place in removed]
    cut = min(removed)
    added = _span(child, cut)
    if names.BY_METHOD[birth["method"]] == names.HOIST:
        return [(cut, len(removed) + added, added, _first_not_in(removed, cut))]
    return [(cut, len(removed), added, _first_not_in(birth["donor_nodes"], 0) if "donor_nodes" in birth else NEW)]


class _LatestGeneration(NamedTuple):
    """What has been noted of an estimator's latest generation, which holds the parents of the next."""

    address: int
    generations: int
    versions: Ints
    penalised: list[float]
    example: Any
    """One of its programs. Each mutates by the parameters that it was born with, even after a warm start."""
    features: list[Symbol]


def _fit_of(estimator: Any, parents: _LatestGeneration) -> FunctionSpec:
    parent, (least, beyond) = parents.example, parents.example.init_depth
    inherited = {name: getattr(parent, name) for name in ("const_range", "init_method", "p_point_replace")}
    options = vars(estimator) | inherited | {"init_depth": (least, beyond - 1)}
    functions, features = alphabet_of(parent)[0], parents.features[: parent.n_features]
    return names.spec_of_fit(options, functions, features, is_genuine=digests() == names.CHECKED)


class _Thread(threading.local):
    def __init__(self, watch: Watch) -> None:
        self.notebook, self.process = watch.notebook(lambda symbol: symbol), os.getpid()
        self.fitting: list[Any] = []
        self.noted = WeakKeyDictionary[Any, _LatestGeneration]()


class GplearnObserver:
    def __init__(self, watch: Watch) -> None:
        self.watch, self._thread = watch, _Thread(watch)
        watch.undo.append(hooks.hook(genetic.BaseSymbolic.fit, self._fitting))
        watch.undo.append(hooks.hook(genetic._partition_estimators, self._sharing_out))

    def _fitting(self, function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if self._thread.process != os.getpid():  # A fork has a notebook of its own.
            self._thread = _Thread(self.watch)
        thread, estimator = self._thread, arguments[0]
        if not estimator.warm_start:
            thread.noted.pop(estimator, None)
        thread.fitting.append(estimator)
        try:
            result = function(*arguments, **options)
        finally:
            thread.fitting.pop()
        self._look_at(estimator)
        return result

    def _sharing_out(self, function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        for estimator in self._thread.fitting[-1:]:
            self._look_at(estimator)
        return function(*arguments, **options)

    def _look_at(self, estimator: Any) -> None:
        try:
            last, generations = self._thread.noted.get(estimator), estimator._programs
            if generations and self.watch in watches and not (last and last[:2] == (id(generations), len(generations))):
                goes_on = last is not None and last[:2] == (id(generations), len(generations) - 1)
                self._note(estimator, last if goes_on else None)
        except Exception as error:
            self.watch.give_up(error)

    def _note(self, estimator: Any, parents: _LatestGeneration | None) -> None:
        notebook, population = self._thread.notebook, estimator._programs[-1]
        # A warm start may rename the features, which changes no program.
        features = alphabet_of(population[0])[1]
        features = [*parents.features, *features[len(parents.features) :]] if parents else features
        programs = [symbols_of(each.program, features) for each in population]
        weights = (float(population[0].metric.sign),)
        if parents is None:
            versions = [notebook.version(FOUND if population[0].parents else DRAWN, each) for each in programs]
        else:
            fit = _fit_of(estimator, parents)
            parts = names.parts_of(fit)
            notebook.call(fit, (int(parents.versions[0]), *[-1] * 5))
            # Selection goes by the fitness with its penalty for size. A donor counts as part of its crossover.
            judged = [notebook.version(RESCORED, (), each) for each in parents.versions.tolist()]
            for version, value in zip(judged, parents.penalised, strict=True):
                notebook.score(version, (value * weights[0],))
            handing = notebook.hand(notebook.site("other"), np.array(judged), weights)
            notebook.choice(parts[names.TOURNAMENT], handing, [int(each.parents["parent_idx"]) for each in population])
            versions = [self._born(*pair, parents.versions, parts) for pair in zip(population, programs, strict=True)]
        for version, each in zip(versions, population, strict=True):
            notebook.score(version, (each.raw_fitness_ * weights[0],))
        notebook.hand(notebook.site("returned", "fit"), listed := np.array(versions), weights)
        notebook.numbers({name: log[-1] for name, log in estimator.run_details_.items()}, logbook=id(estimator))
        penalised, generations = [each.fitness_ for each in population], estimator._programs
        noted = _LatestGeneration(id(generations), len(generations), listed, penalised, population[0], features)
        self._thread.noted[estimator] = noted

    def _born(self, child: Any, symbols: list[Symbol], parents: Ints, parts: dict[str, FunctionSpec]) -> int:
        notebook, birth = self._thread.notebook, child.parents
        source = int(parents[birth["parent_idx"]])
        mate = int(parents[birth["donor_idx"]]) if "donor_idx" in birth else -1
        if birth["method"] not in names.BY_METHOD:
            return notebook.version(COPY, (), source)
        version = notebook.version(CROSSED if mate >= 0 else MUTATED, symbols, source, mate, _writes(birth, symbols))
        notebook.call(parts[names.BY_METHOD[birth["method"]]], (source, mate, version, -1, version, -1))
        return version
