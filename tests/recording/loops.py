"""Writing scripts with loops of their own from the usual parts. Each notes its own truth as it runs."""

import random
import textwrap

HEAD = """
import copy, pickle, random
from deap import algorithms, gp, tools
from tests.recording.styles import PSET, Individual, error, texts

def score(people, share=1):
    for each in people:
        if not each.fitness.valid and (share == 1 or random.random() < share):
            each.fitness.values = (error(each)[0] + random.random() / 4,)
    return people

def drawn(count):
    return [Individual(gp.genHalfAndHalf(PSET, 1, 3)) for _ in range(count)]

def fitness(each):
    return each.fitness

def rebuilt(each):
    twin = Individual(list(each))
    twin.fitness = copy.deepcopy(each.fitness)
    return twin

def vary(parents):
    children = [CLONE for each in parents]
    for place in range(1, len(children), 2):
        if random.random() < RATE:
            children[place - 1], children[place] = toolbox.mate(children[place - 1], children[place])
            del children[place - 1].fitness.values, children[place].fitness.values
    for place, each in enumerate(children):
        if random.random() < 0.2:
            (children[place],) = toolbox.mutate(each)
            del children[place].fitness.values
    return children

stats, truth = tools.Statistics(len), []
stats.register("largest", max)
"""
CLONES = ["toolbox.clone(each)"] * 3 + ["copy.deepcopy(each)", "pickle.loads(pickle.dumps(each))", "rebuilt(each)"]
PARENTS = {
    "all at once": "kids = vary(toolbox.select(pop, K))",
    "varAnd": "kids = algorithms.varAnd(toolbox.select(pop, K), toolbox, 0.7, 0.2)",
    "varOr": "kids = algorithms.varOr(pop, toolbox, K, 0.6, 0.3)",
    "cloned pool": "pool = list(map(toolbox.clone, toolbox.select(pop, N)))\n"
    "kids = algorithms.varOr(pool, toolbox, K, 0.6, 0.3)",
    "in pairs": "kids = []\nwhile len(kids) < K:\n    kids += vary(toolbox.select(pop, 2))\nkids = kids[:K]",
    "one by one": "kids = []\nwhile len(kids) < K:\n    one = toolbox.select(pop, 1)\n"
    "    other = toolbox.select(pop, 1)\n    kids += vary(one + other)[:1]",
    "truncation": "best = tools.selBest(pop, N // 2)\nkids = vary([random.choice(best) for _ in range(K)])",
    "by hand": "kids = vary([max(random.sample(pop, 3), key=fitness) for _ in range(K)])",
    "broods": "kids = []\nfor _ in range(K):\n    pair = toolbox.select(pop, 2)\n"
    "    kids += tools.selBest(score(vary(pair) + vary(pair)), 1)",
}
SURVIVORS = {
    "all": ("N", "pop = kids"),
    "elites": ("N - 2", "pop = tools.selBest(pop, 2) + kids"),
    "elites by hand": ("N", "kids[:2] = map(toolbox.clone, sorted(pop, key=fitness)[-2:])\npop = kids"),
    "elites of fame": ("N - 3", "elite.update(pop)\npop = kids + list(elite)"),
    "plus": ("N", "pop = tools.selBest(pop + kids, N)"),
    "plus by hand": ("N // 2", "pop = sorted(pop + kids, key=fitness)[-N:]"),
    "comma": ("2 * N", "pop = tools.selBest(kids, N)"),
    "immigrants": ("N - 3", "pop = kids + score([Individual(gp.genFull(PSET, 1, 2)) for _ in range(3)])"),
    "from text": ("N", "pop = score([Individual(list(each)) for each in kids])"),
    "mostly rejected": ("N", "pop = [max(old, new, key=fitness) for old, new in zip(pop, kids)]"),
    "steady": ("2", "for each in kids:\n    pop[random.randrange(N)] = each"),
    "steady, worst": ("2", "pop = tools.selBest(pop + kids, N)"),
}
LOGGING = {
    "after": ("stats.compile(pop)", "", "stats.compile(pop)", ""),
    "before": ("", "stats.compile(pop)", "", "stats.compile(pop)"),
    "logbook": ("log.record(gen=0, **stats.compile(pop))", "", "log.record(gen=gen, **stats.compile(pop))", ""),
    "not the first": ("hall.update(pop)", "", "log.record(gen=gen, **stats.compile(pop))", ""),
    "fame": ("hall.update(pop)", "", "hall.update(pop)", ""),
    "fame of children": ("hall.update(pop)", "", "hall.update(kids)\ntools.selBest(pop, 1)", ""),
    "the best few": ("hall.update(pop)", "", "stats.compile(tools.selBest(pop, 5))", ""),
    "now and then": ("hall.update(pop)", "", "hall.update(pop)\nif gen % 3 == 0:\n    stats.compile(pop)", ""),
    "only the end": ("", "", "", "tools.selBest(pop, 1)"),
}


def _block(depth, *lines):
    return textwrap.indent("\n".join(filter(None, lines)), "    " * depth) + "\n"


def written(seed):
    """A script that needs a `toolbox`, and the names of its parts.

    It leaves in `truth`, for each run and generation, the population both before and after any migration.
    """
    draw = random.Random(seed)
    parents, survivors, logging = (draw.choice(list(each)) for each in (PARENTS, SURVIVORS, LOGGING))
    is_steady, islands = survivors.startswith("steady"), draw.choice([1, 1, 1, 3])
    if is_steady:  # A step has to show: its parents come from a selection, and it is not reported only now and then.
        parents = draw.choice(["all at once", "varAnd", "in pairs", "one by one"])
        logging = logging.replace("now and then", "only the end")
    if parents == "by hand":
        logging = logging.replace("only the end", "fame")
    clone, share = draw.choice(CLONES), draw.choice([1, 1, 1, 0.9])
    first, before, after, last = LOGGING[logging]
    each_island = "for place, (pop, own, log, elite) in enumerate(zip(islands, truths, logs, elites)):"
    body = (
        f"N = {draw.choice([20, 30, 48])}\nK = {SURVIVORS[survivors][0]}\nrandom.seed({seed})\n"
        + f"for run in range({draw.choice([1, 1, 2])}):\n"
        + _block(
            1,
            f"islands = [score(drawn(N)) for _ in range({islands})]",
            "truths, logs = [[[texts(pop)]] for pop in islands], [tools.Logbook() for _ in islands]",
            "hall, elites = tools.HallOfFame(2), [tools.HallOfFame(3) for _ in islands]",
            "truth += truths",
            each_island,
        )
        + _block(2, first or "pass")
        + _block(1, f"for gen in range(1, {draw.randint(5, 9) * (4 if is_steady else 1)}):")
        + _block(2, each_island)
        + _block(3, before, PARENTS[parents], f"score(kids, {share})", SURVIVORS[survivors][1], after)
        + _block(3, "islands[place] = pop", "own.append([texts(pop)])")
        + _block(2, "if len(islands) > 1 and gen % 3 == 0:")
        + _block(3, "leaving = [list(map(toolbox.clone, random.sample(pop, 2))) for pop in islands]", each_island)
        + _block(4, "pop[-2:] = leaving[place - 1]", "own[-1].append(texts(pop))")
        + _block(1, each_island)
        + _block(2, last or "pass")
    )
    head = HEAD.replace("CLONE", clone).replace("RATE", "1" if is_steady else "0.7")
    return head + body, (parents, survivors, logging, clone, islands, share)
