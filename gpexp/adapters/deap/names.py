"""Every function of DEAP's that gpexp knows by name, and what it knows of each. This does not load DEAP."""

from collections.abc import Mapping
from typing import Any

from gpexp.function_specs import KnownFunction

UNIFORM_MUTATION, EPHEMERAL_MUTATION, STATIC_LIMIT = "mutUniform", "mutEphemeral", "staticLimit"
TOURNAMENT, DOUBLE_TOURNAMENT, BEST, ROULETTE = "selTournament", "selDoubleTournament", "selBest", "selRoulette"
VAR_AND, VAR_OR, SIMPLE_LOOP = "varAnd", "varOr", "eaSimple"
CROSSOVER_RATE, MUTATION_RATE = "cxpb", "mutpb"

GENERATORS = {"genFull": ("full",), "genGrow": ("grow",), "genHalfAndHalf": ("full", "grow")}
"""DEAP's tree generators, each with the methods that it picks from."""
KEEP_REMOVED_NODES = ("mutShrink", "mutInsert")
"""The mutations whose new subtree may hold some nodes of the subtree that it replaces."""
READ_CASES = ("selLexicase", "selEpsilonLexicase", "selAutomaticEpsilonLexicase")
"""The selections that take each value of a fitness as the error on one case."""
UNREPEATABLE_WITH_TYPES = {"cxOnePoint": "links", "cxOnePointLeafBiased": "koza"}
"""Crossovers that do not repeat on a typed set, each with the `crossover_points` of a standard stand-in."""

_OPERATORS, _SELECTIONS = "gpexp.variation.libraries.of_deap:Deap", "gpexp.selection.libraries:"
_SEARCH = ("PrimitiveTree.searchSubtree",)


def _double_tournament(options: Mapping[str, Any]) -> str:
    is_ours = options["fitness_first"]
    return "gpexp.selection.double_tournament:DoubleTournament" if is_ours else f"{_SELECTIONS}SizeFirstTournament"


FUNCTIONS = {
    "cxOnePoint": KnownFunction(
        "crossover",
        f"{_OPERATORS}OnePoint",
        digests="4343d924ce5c ad069e2f5306",
        calls=_SEARCH,
        in_study={"crossover": "standard", "crossover_points": "links"},
    ),
    "cxOnePointLeafBiased": KnownFunction(
        "crossover", f"{_OPERATORS}LeafBiased", {"termpb": "at_leaf"}, "3663b4464c6b 98592b18546a", _SEARCH
    ),
    UNIFORM_MUTATION: KnownFunction("mutation", f"{_OPERATORS}SubtreeMutation", {}, "18e33da8070b", _SEARCH),
    "mutNodeReplacement": KnownFunction("mutation", f"{_OPERATORS}NodeReplacement", {}, "804feb100ab2 6e4a704088b5"),
    "mutInsert": KnownFunction("mutation", f"{_OPERATORS}Insert", {}, "ed434b6c90dc", _SEARCH),
    "mutShrink": KnownFunction("mutation", "gpexp.variation.shrink:Shrink", {}, "e294075541c9", _SEARCH),
    EPHEMERAL_MUTATION: KnownFunction(
        "mutation", f"{_OPERATORS}EphemeralMutation", {"mode": "mode"}, "8dc27fc6b81a 3ba1a1777cb5"
    ),
    "cxSemantic": KnownFunction("crossover"),
    "mutSemantic": KnownFunction("mutation"),
    TOURNAMENT: KnownFunction(
        "selection",
        "gpexp.selection.tournament:Tournament",
        {"tournsize": "tournament_size"},
        "3cd2154e2f21",
        ("selRandom",),
    ),
    DOUBLE_TOURNAMENT: KnownFunction(
        "selection",
        _double_tournament,
        {"fitness_size": "tournament_size", "parsimony_size": "size_pressure", "fitness_first": "fitness_first"},
        "0c9d6bb8d7aa",
        ("selRandom",),
    ),
    ROULETTE: KnownFunction("selection", f"{_SELECTIONS}Roulette", {}, "29fb332a77d5"),
    "selLexicase": KnownFunction("selection", "gpexp.selection.lexicase:Lexicase", {}, "a2f9a668a52e 3333adfd9511"),
    "selEpsilonLexicase": KnownFunction(
        "selection", f"{_SELECTIONS}FixedEpsilonLexicase", {"epsilon": "epsilon"}, "155f8d66272e dd095c21533c"
    ),
    "selAutomaticEpsilonLexicase": KnownFunction(
        "selection", "gpexp.selection.epsilon_lexicase:EpsilonLexicase", {}, "d5eccb38223e d65ceb164d34"
    ),
    "selRandom": KnownFunction(
        "selection", f"{_SELECTIONS}AtRandom", digests="84fdea123dfb", in_study={"selection": "tournament"}
    ),
    BEST: KnownFunction("selection", f"{_SELECTIONS}TheBest", digests="40086c83a189", only_ranks=True),
    **dict.fromkeys(("selWorst", "selNSGA2", "selNSGA3", "selSPEA2"), KnownFunction("selection", only_ranks=True)),
    **dict.fromkeys(("selStochasticUniversalSampling", "selTournamentDCD"), KnownFunction("selection")),
    VAR_OR: KnownFunction("loop", f"{_SELECTIONS}AtRandom", digests="f0d5015e03b3 ec572e3b9291"),
    STATIC_LIMIT: KnownFunction(digests="811db7f35dcf"),
    "generate": KnownFunction(digests="b20bd3323a53 bb32abdafcf3"),
    "genFull": KnownFunction(digests="5b128003418b", calls=("generate",)),
    "genGrow": KnownFunction(digests="39dc85e381d5", calls=("generate",)),
    "genHalfAndHalf": KnownFunction(digests="93d99fb2e128", calls=("genFull", "genGrow")),
    _SEARCH[0]: KnownFunction(digests="209ba04ff3cc"),
}
"""The first digest is from DEAP 1.4.4. A second is from the releases 1.3.1 to 1.4.1, which `make test-deap` checks."""

IN_TOOLBOXES = {name: each for name, each in FUNCTIONS.items() if each.role not in (None, "loop")}
"""The selections and the operators."""


def only_ranks(name: str) -> bool:
    return name in FUNCTIONS and FUNCTIONS[name].only_ranks


def line_to_write(keys: Mapping[str, Any]) -> str:
    """How a script says what these keys say in a study. They describe a tournament, or give `mutation_rate`."""
    if "mutation_rate" in keys:
        return f"{MUTATION_RATE}={keys['mutation_rate']:g}"
    size = keys["tournament_size"]
    if "max_mean_size" in keys:
        select = f"gpexp.operators.ceiling_selection, max_mean_size={keys['max_mean_size']}, tournsize={size}"
    elif keys.get("selection") == "double-tournament":
        select = f"tools.{DOUBLE_TOURNAMENT}, fitness_size={size}, parsimony_size=1.4, fitness_first=True"
    else:
        select = f"tools.{TOURNAMENT}, tournsize={size}"
    return f'toolbox.register("select", {select})'
