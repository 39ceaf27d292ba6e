import operator
import pickle
import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, gp, tools

import gpexp
from gpexp import InputError

PSET = gp.PrimitiveSet("main", 1)
PSET.renameArguments(ARG0="x")
PSET.addPrimitive(operator.add, 2)
PSET.addPrimitive(operator.mul, 2, name="=")
PSET.addPrimitive(operator.neg, 1)
PSET.addEphemeralConstant("digit", partial(random.randint, 0, 400))
SCHEME = {
    "selection": "tournament",
    "tournament_size": 2,
    "crossover": "standard",
    "crossover_rate": 0.8,
    "crossover_points": "links",
}


class Error(base.Fitness):
    weights = (-1.0,)


class Both(base.Fitness):
    weights = (1.0, -2.0)


def population(count=40, fitness=Error, seed=1, pset=PSET):
    random.seed(seed)
    individuals = [gp.PrimitiveTree(gp.genFull(pset, 1, 3)) for _ in range(count)]
    for individual in individuals:
        individual.fitness = fitness()
    return individuals


class Toolbox(base.Toolbox):
    def __init__(self, mate=gp.cxOnePoint):
        super().__init__()
        self.register("clone", clone)
        self.register("evaluate", lambda tree: (abs(len(tree) - 9) + 0.5 * (tree[0].name == "add"),))
        self.register("select", tools.selTournament, tournsize=2)
        self.register("mate", mate)
        self.register("mutate", gp.mutNodeReplacement, pset=PSET)


def clone(individual):
    twin = gp.PrimitiveTree(individual)
    twin.fitness = type(individual.fitness)(individual.fitness.values)
    return twin


ALGORITHMS = {
    "eaSimple": lambda stats: algorithms.eaSimple(population(), Toolbox(), 0.5, 0.2, 5, stats, verbose=False),
    "plus": lambda stats: algorithms.eaMuPlusLambda(population(), Toolbox(), 20, 30, 0.5, 0.2, 5, stats, verbose=False),
    "comma": lambda stats: algorithms.eaMuCommaLambda(population(), Toolbox(), 40, 60, 0.5, 0, 5, stats, verbose=False),
    "harm": lambda stats: gp.harm(
        population(), Toolbox(), 0.5, 0.2, 5, 0.05, 10, 0.25, 0.9, 100, stats=stats, verbose=False
    ),
}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_recording_changes_neither_the_run_nor_the_logbook(tmp_path, name):
    def outcome(stats):
        final, logbook = ALGORITHMS[name](stats)
        return list(map(str, final)), str(logbook), random.getstate(), np.random.get_state()[1].tolist()

    stats = tools.MultiStatistics(size=tools.Statistics(len), error=tools.Statistics(lambda each: each.fitness.values))
    stats.register("mean", np.mean)
    with gpexp.Recorder(tmp_path, stats, settings=SCHEME) as recorder:
        assert outcome(recorder) == outcome(stats)

    results, (final, logbook) = gpexp.load(tmp_path), ALGORITHMS[name](stats)
    table = results.table("generations")
    assert table.mean_size.tolist() == pytest.approx(logbook.chapters["size"].select("mean"))
    assert table.mean_fitness.tolist() == pytest.approx(logbook.chapters["error"].select("mean"))
    assert table.programs.iloc[-1] == len(set(map(str, final)))
    assert results.table("runs").best_fitness[0] == table.best_fitness.min()
    assert results.table("verdicts").applies.tolist() == [True, True, False, False, False]


def evolve(folder, settings, toolbox, seeds=range(4), cxpb=0.8):
    with gpexp.Recorder(folder, settings=settings) as recorder:
        for seed in seeds:
            algorithms.eaSimple(population(200, seed=seed), toolbox, cxpb, 0, 25, recorder, verbose=False)
    return gpexp.load(folder, jobs=1)


def test_a_declared_scheme_is_tested_and_a_wrong_one_rejected(tmp_path):
    right = evolve(tmp_path / "right", SCHEME, Toolbox()).table("verdicts")
    disguised = Toolbox()
    disguised.register(
        "select",
        lambda people, count: [max(random.sample(people, 7), key=lambda each: each.fitness) for _ in range(count)],
    )
    wrong = evolve(tmp_path / "wrong", SCHEME, disguised).table("verdicts")
    ours = evolve(tmp_path / "ours", SCHEME | {"crossover": "one-point"}, Toolbox(gpexp.operators.one_point_crossover))
    assert right.verdict[:2].tolist() == ours.table("verdicts").verdict[:2].tolist() == ["agrees", "agrees"]
    assert "twice the variance" in right.detail[0]
    assert right.set_index("theorem").applies[["rosca", "holland"]].tolist() == [True, False]
    assert wrong.verdict[0] == "disagrees"


def leaf_biased():
    toolbox = Toolbox()
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    return toolbox


def limited():
    toolbox = Toolbox()
    toolbox.decorate("mate", gp.staticLimit(len, 40))
    return toolbox


@pytest.mark.parametrize(
    ("settings", "toolbox", "cxpb", "contradiction", "objection"),
    [
        ({}, Toolbox, 0.8, "", ""),
        (SCHEME, Toolbox, 0.5, "crossover_rate = 0.8, but the script calls varAnd(cxpb=0.5", ""),
        (SCHEME | {"crossover": "one-point"}, Toolbox, 0.8, '"one-point", but the script calls cxOnePoint', ""),
        (SCHEME | {"tournament_size": 3}, Toolbox, 0.8, "selTournament(tournsize=2)", ""),
        (SCHEME | {"selection": "proportionate"}, Toolbox, 0.8, "selTournament(tournsize=2)", ""),
        (SCHEME, limited, 0.8, "", "staticLimit"),
        (SCHEME | {"crossover_points": "koza"}, leaf_biased, 0.8, "cxOnePointLeafBiased(termpb=0.1)", "study can have"),
    ],
)
def test_the_bounds_go_by_the_scheme_that_is_seen(tmp_path, settings, toolbox, cxpb, contradiction, objection):
    def results_of(folder, declared):
        with gpexp.Recorder(folder, settings=declared) as recorder:
            algorithms.eaSimple(population(), toolbox(), cxpb, 0, 3, recorder, verbose=False)
        return gpexp.load(folder, jobs=1)

    results = results_of(tmp_path / "declared", settings)
    named, rosca = results.stored[0].log.script.contradictions, results.verdicts().set_index("theorem").loc["rosca"]
    assert contradiction in " ".join(named)
    assert bool(named) == bool(contradiction)
    assert (rosca.applies, objection in rosca.detail) == (not objection, True)
    assert results.table("predictions").equals(results_of(tmp_path / "seen", {}).table("predictions"))


def scored(individuals, values):
    for individual, value in zip(individuals, values, strict=False):
        individual.fitness.values = value
    return individuals[: len(values)]


def test_a_loop_of_one_s_own_with_awkward_scores_and_a_crash(tmp_path):
    recorder = gpexp.Recorder(tmp_path, objective=1, settings={"selection": "tournament", "tournament_size": 2})
    with pytest.raises(ZeroDivisionError), recorder:
        recorder.record(scored(population(fitness=Both), [(0, 3), (0, np.nan), (0, np.inf), (9, 1)]))
        recorder.record(scored(population(300, Both), [(0, 5)] * 300))
        raise ZeroDivisionError("oops")
    results = gpexp.load(tmp_path, jobs=1)
    table = results.table("generations")
    assert table[["population", "mean_fitness", "best_fitness", "nonfinite"]].to_numpy().tolist() == [
        [4, 2, 1, 2],
        [300, 5, 5, 0],
    ]
    assert table.median_fitness.tolist() == [3, 5]
    assert table.effective_parents.isna().all()  # DEAP's tournament would compare the other objective first.
    programs = results.table("programs", generation=1)
    assert programs.program.str.contains('"="').any()
    assert (
        results.table("schemata", generation=1, schemata=programs.program[:20].tolist())["count"]
        == programs["count"][:20]
    ).all()
    page = results.report().read_text()
    assert "oops" not in page
    assert results.table("diagnosis").last_improved.tolist() == [0]


def test_typed_sets_have_typed_hyperspaces(tmp_path):
    pset = gp.PrimitiveSetTyped("main", [float], float)
    pset.addPrimitive(operator.add, [float, float], float)
    pset.addPrimitive(lambda a, b: b, [str, float], float, name="second")
    pset.addPrimitive(str, [float], str, name="show")
    pset.addTerminal("a b", str)
    with gpexp.Recorder(tmp_path) as recorder:
        recorder.record(scored(population(pset=pset), [(1,)] * 40))
    assert {"(=:float =:float =:float)", "(=:float =:str =:float)"} <= set(
        gpexp.load(tmp_path).table("hyperspaces").hyperspace
    )


def test_a_run_can_be_continued_and_runs_and_variants_share_a_folder(tmp_path):
    with gpexp.Recorder(tmp_path) as recorder:
        individuals = population()
        for _ in range(2):
            algorithms.eaSimple(individuals, Toolbox(), 0.5, 0.1, 3, recorder, verbose=False)
    for variant in ("default", "other"):
        with gpexp.Recorder(tmp_path, variant=variant) as recorder:
            algorithms.eaSimple(population(seed=2), Toolbox(), 0.5, 0.1, 2, recorder, verbose=False)
    lasts = gpexp.load(tmp_path).table("generations").groupby(["variant", "run"]).generation.max()
    assert lasts.to_dict() == {("default", 0): 6, ("default", 1): 2, ("other", 0): 2}
    assert gpexp.verify(tmp_path, replay=True).empty
    with pytest.raises(InputError, match="name another variant"):
        gpexp.Recorder(tmp_path, settings=SCHEME).record(scored(population(seed=3), [(1,)]))


def test_mistakes_are_named_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="pick one with objective"):
        gpexp.Recorder(tmp_path, objective=2).record(scored(population(fitness=Both), [(1, 2)]))
    with pytest.raises(InputError, match="evaluate, then record"):
        gpexp.Recorder(tmp_path).record(population())
    with pytest.raises(InputError, match='did you mean "selection"'):
        gpexp.Recorder(tmp_path, settings={"selektion": "tournament"})
    assert not any(tmp_path.iterdir())


def test_loading_the_recorder_draws_no_random_number():
    code = "import random, gpexp; random.seed(1); gpexp.Recorder('unused'); print(random.random())"
    assert float(subprocess.check_output([sys.executable, "-c", code])) == random.Random(1).random()


def test_constants_are_recorded_as_they_are_at_that_moment(tmp_path):
    (tree,) = scored(population(1), [(1,)])
    tree[0 : len(tree)] = gp.PrimitiveTree.from_string("add(x, 0.5)", PSET)
    with gpexp.Recorder(tmp_path) as recorder:
        for value in (1.5, np.float64(2.5), [1, 2], "3"):
            tree[2].value = value
            recorder.record([tree])
    programs = gpexp.load(tmp_path).table("programs").program.tolist()
    assert programs == ["(add x 1.5)", "(add x 2.5)", '(add x "[1, 2]")', """(add x "'3'")"""]


def test_several_trees_in_an_individual_are_refused_in_words(tmp_path):
    class Forest(list):
        fitness = Error((1,))

    with pytest.raises(InputError, match=r"^an individual holds several trees, as with ADFs"):
        gpexp.Recorder(tmp_path).record([Forest(population(2))])


def breed(individuals, toolbox):
    children = algorithms.varAnd(toolbox.select(individuals, len(individuals)), toolbox, 0.5, 0)
    return scored(children, list(map(toolbox.evaluate, children)))


@pytest.mark.parametrize("style", ["in turn", "islands", "through pickles"])
def test_runs_of_a_loop_of_one_s_own_go_by_descent(tmp_path, style):
    toolbox, made = Toolbox(), gp.PrimitiveTree.__init__
    islands = [scored(population(10, seed=seed), [(1,)] * 10) for seed in range(3)]
    turns = [0, 1, 2] * 4 if style == "islands" else sorted([0, 1, 2] * 4)
    with gpexp.Recorder(tmp_path) as recorder:
        for turn, index in enumerate(turns):
            if style == "in turn" and turn % 4 == 0:
                islands[index] = scored(population(10, seed=index), [(1,)] * 10)
            recorder.compile(islands[index])
            islands[index] = breed(islands[index], toolbox)
            if style == "through pickles":
                islands[index] = pickle.loads(pickle.dumps(islands[index]))
    assert gpexp.load(tmp_path).table("generations").groupby("run").size().tolist() == [4, 4, 4]
    assert gp.PrimitiveTree.__init__ is made


def test_a_selection_that_is_neither_seen_nor_declared_has_no_effect_to_report(tmp_path):
    toolbox = Toolbox()
    toolbox.register("select", lambda people, count: random.choices(people, k=count))
    for index, (settings, known) in enumerate([(SCHEME, True), ({"selection": "tournament"}, False)]):
        effects = evolve(tmp_path / str(index), settings, toolbox, [0]).table("growth").selection_effect
        assert effects.notna().tolist() == [known] * 25


def test_rates_of_a_script_may_sum_to_more_than_one(tmp_path):
    with gpexp.Recorder(tmp_path, settings=SCHEME | {"subtree_mutation_rate": 0.4}) as recorder:
        algorithms.eaSimple(population(), Toolbox(), 0.8, 0.4, 2, recorder, verbose=False)
    assert len(gpexp.load(tmp_path).table("generations")) == 3
