"""A small DEAP set-up, and loops in the styles that scripts have. Each loop gives its generations as it saw them."""

import operator
import random
from functools import partial

from deap import algorithms, base, gp, tools

from gpexp.births import splice

PSET = gp.PrimitiveSet("main", 1)
PSET.renameArguments(ARG0="x")
PSET.addPrimitive(operator.add, 2)
PSET.addPrimitive(operator.mul, 2)
PSET.addPrimitive(operator.neg, 1)
PSET.addEphemeralConstant("digit", partial(random.randint, 0, 3))


class Error(base.Fitness):
    weights = (-1.0,)


class Individual(gp.PrimitiveTree):
    Fitness = Error

    def __init__(self, content):
        super().__init__(content)
        self.fitness = self.Fitness()


class TwoErrors(base.Fitness):
    weights = (-1.0, -1.0)


class Twofold(Individual):
    Fitness = TwoErrors


def error(tree):
    own = abs(len(tree) - 15) + sum(node.name == "neg" for node in tree) + 0.5 * (tree[0].name == "add")
    return (own, len(tree))[: len(tree.fitness.weights)]


def toolbox_with(limit=5, **entries):
    toolbox = base.Toolbox()
    toolbox.register("evaluate", error)
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=PSET)
    for alias, function in entries.items():
        toolbox.register(alias, function)
    for alias in ("mate", "mutate") if limit else ():
        toolbox.decorate(alias, gp.staticLimit(operator.attrgetter("height"), limit))
    return toolbox


def scored(individuals):
    for each in individuals:
        if not each.fitness.valid:
            each.fitness.values = error(each)
    return individuals


def population(count=40, seed=1, kind=Individual):
    if seed is not None:
        random.seed(seed)
    return scored([kind(gp.genHalfAndHalf(PSET, 1, 3)) for _ in range(count)])


def texts(individuals):
    return sorted(" ".join(str(getattr(node, "value", node.name)) for node in each) for each in individuals)


def stored_texts(run):
    names = [symbol.name for symbol in run.symbols]
    return [sorted(" ".join(names[code] for code in codes) for codes in each.population) for each in run.generations()]


def assert_births_rebuild(run):
    """Every child that has a parent follows from it by its edits."""
    first, *later = run.generations()
    for before, after in zip([first, *later], later, strict=False):
        made = splice(before.population, after.births)
        for child, parent in enumerate(after.births.parent):
            assert parent < 0 or made[child].tolist() == after.population[child].tolist()


def varied_by_hand(toolbox, chosen, clone=None):
    offspring = list(map(clone or toolbox.clone, chosen))
    for pair in range(1, len(offspring), 2):
        if random.random() < 0.6:
            offspring[pair - 1], offspring[pair] = toolbox.mate(offspring[pair - 1], offspring[pair])
            del offspring[pair - 1].fitness.values, offspring[pair].fitness.values
    for place, each in enumerate(offspring):
        if random.random() < 0.3:
            (offspring[place],) = toolbox.mutate(each)
            del offspring[place].fitness.values
    return scored(offspring)


def generational(toolbox, people):
    return varied_by_hand(toolbox, toolbox.select(people, len(people)))


def mutating_first(toolbox, people):
    mutants = algorithms.varAnd(toolbox.select(people, len(people)), toolbox, 0, 0.5)
    return scored(algorithms.varAnd(mutants, toolbox, 0.8, 0))


def with_elites(toolbox, people):
    return tools.selBest(people, 4) + varied_by_hand(toolbox, toolbox.select(people, len(people) - 4))


def with_hall_of_fame(toolbox, people):
    hall = tools.HallOfFame(4)
    hall.update(people)
    return [*scored(algorithms.varAnd(toolbox.select(people, len(people) - 4), toolbox, 0.6, 0.3)), *hall]


def pair_by_pair(toolbox, people):
    return [child for _ in people[::2] for child in varied_by_hand(toolbox, toolbox.select(people, 2))]


def truncating(toolbox, people):
    best = tools.selBest(people, 10)
    return varied_by_hand(toolbox, [random.choice(best) for _ in people])


def plus(toolbox, people):
    return tools.selBest(people + varied_by_hand(toolbox, toolbox.select(people, 30)), len(people))


def nsga2(toolbox, people):
    people = tools.selNSGA2(people, len(people))
    return tools.selNSGA2(people + varied_by_hand(toolbox, tools.selTournamentDCD(people, len(people))), len(people))


def steady_state(toolbox, people):
    return tools.selBest(people, len(people) - 2) + varied_by_hand(toolbox, toolbox.select(people, 2))


def own_tournament(toolbox, people):
    return varied_by_hand(toolbox, [max(tools.selRandom(people, 3), key=lambda each: each.fitness) for _ in people])


def with_immigrants(toolbox, people):
    return varied_by_hand(toolbox, toolbox.select(people, len(people) - 4)) + population(4, None)


def run_loop(step, toolbox, people, generations=5, stats=None):
    """With no `stats`, only the last generation is shown to DEAP other than by the step itself."""
    seen = [texts(people)]
    for _ in range(generations):
        if stats:
            stats.compile(people)
        people = step(toolbox, people)
        seen.append(texts(people))
    stats.compile(people) if stats else tools.selBest(people, 1)
    return seen
