"""What is said of a script: it agrees where DEAP is itself, and never where an operator only passes for DEAP's."""

import functools
import operator
import random
from functools import partial
from itertools import pairwise

import pytest
from deap import algorithms, gp, tools

import gpexp
from gpexp.selection import lexicase
from tests.recording import styles
from tests.recording.styles import PSET, Individual, generational, population, run_loop, toolbox_with


def results_of(folder, toolbox, size=200, generations=15, kind=Individual, **options):
    with gpexp.Recorder(folder, toolbox=toolbox, **options):
        algorithms.eaSimple(population(size, kind=kind), toolbox, 0.6, 0.4, generations, verbose=False)
    return gpexp.load(folder, jobs=1)


def test_the_usual_script_agrees_in_every_stage_and_fills_every_table(tmp_path):
    results = results_of(tmp_path, toolbox_with(limit=4))
    verdicts = results.verdicts()
    assert verdicts.verdict[:2].tolist() == ["agrees", "agrees"]
    assert all(
        f"{stage} (" in detail for stage in ("selection", "crossover", "mutation") for detail in verdicts.detail[:2]
    )
    assert not verdicts.applies[2:].any()

    growth, ledger = results.table("growth"), results.table("ledger").set_index("stage")
    assert growth.notna().all(axis=None)
    assert growth.selection_effect.tolist() == pytest.approx(ledger.expected["selection"].tolist())
    both = ledger.expected["crossover"].to_numpy() + ledger.expected["mutation"].to_numpy()
    assert (growth.operator_bias + growth.rejection).tolist() == pytest.approx(both)
    assert (growth.rejection < 0).all()

    passed = results.table("transmission", schemata="(= # (add # #))")
    assert (passed.survival + passed.creation).tolist() == pytest.approx(passed.expected.tolist())
    for expected, counted in (("expected", "next_count"), ("survival", "survived"), ("creation", "created")):
        assert passed[counted].sum() == pytest.approx(passed[expected].sum(), abs=3 * passed["variance"].sum() ** 0.5)
    assert passed.created.sum() > 20

    page = results.report().read_text()
    assert "mutUniform(expr=genFull, min_=0, max_=2), staticLimit of height 4" in page
    assert "lengths" not in {path.stem for path in (tmp_path / "figures").iterdir()}  # It is for linear programs.
    drawn = results.figure_data("ledger").query("generation == 15").set_index("stage")
    assert drawn["observed"].sum() == pytest.approx(growth.growth.sum())
    assert drawn.expected["selection"] == pytest.approx(growth.selection_effect.sum())


@pytest.mark.parametrize("stage", ["selection", "crossover", "mutation"])
def test_a_stage_that_does_not_draw_fairly_disagrees(tmp_path, monkeypatch, stage):
    """The functions are DEAP's own, so only the counts can tell."""
    choice, randrange = random.choice, random.randrange
    is_target = {"selection": Individual, "crossover": int}.get(stage, ())

    def early(options):
        return choice(options[: len(options) // 2 + 1] if isinstance(options[0], is_target) else options)

    def by_size(options):
        return min(choice(options), choice(options), key=len) if isinstance(options[0], is_target) else choice(options)

    monkeypatch.setattr(random, "choice", by_size if stage == "selection" else early)
    if stage == "mutation":
        monkeypatch.setattr(random, "randrange", lambda stop: min(randrange(stop), randrange(stop)))
    assert "disagrees" in results_of(tmp_path, toolbox_with(limit=4)).verdicts().verdict[:2].tolist()


@functools.wraps(gp.cxOnePoint)
def wrapped_and_changed(one, other):
    return tuple(gp.mutShrink(each)[0] for each in wrapped_and_changed.__wrapped__(one, other))


def cxOnePoint(one, other):
    return gp.cxOnePointLeafBiased(one, other, 0.5)[::-1]


def until_small(one, other):
    children = gp.cxOnePoint(*map(toolbox_with().clone, (one, other)))
    return children if len(children[0]) <= len(one) + 2 else until_small(one, other)


class Deep(Individual):
    def searchSubtree(self, begin):
        return super().searchSubtree(max(begin - 1, 0) if not self[begin].arity else begin)


@pytest.mark.parametrize("how", ["wrapped", "renamed", "retried", "new code", "replaced in DEAP", "subclass"])
def test_a_crossover_that_is_altered_under_deap_s_name_is_never_covered(tmp_path, monkeypatch, how):
    mate = {"wrapped": wrapped_and_changed, "renamed": cxOnePoint, "retried": until_small}.get(how, gp.cxOnePoint)
    if how == "new code":
        monkeypatch.setattr(gp.cxOnePoint, "__code__", (lambda ind1, ind2: (ind1, ind2)).__code__)
    if how == "replaced in DEAP":
        monkeypatch.setattr(gp, "cxOnePoint", wrapped_and_changed)
    toolbox = toolbox_with(limit=None, mate=mate, mutate=lambda tree: (tree,))
    declared = {"selection": "tournament", "tournament_size": 2, "crossover": "standard", "crossover_rate": 0.6}
    results = results_of(tmp_path, toolbox, 50, 4, Deep if how == "subclass" else Individual, settings=declared)
    assert results.table("ledger").query("stage == 'crossover'").expected.isna().all()
    assert results.table("predictions").expected.isna().all()
    for detail in results.verdicts().detail[:2]:
        assert "Does not cover crossover" in detail
        assert "crossover (" not in detail


@pytest.mark.parametrize(
    ("expr", "is_known"),
    [
        (lambda pset, type_: gp.genGrow(pset, 0, random.randint(1, 2)), True),
        (lambda pset, type_: min(gp.genFull(pset, 0, 2), gp.genFull(pset, 0, 2), key=len), False),
        (lambda pset, type_: [pset.mapping["neg"], *gp.genFull(pset, 0, 1)], False),
    ],
)
def test_mut_uniform_has_a_model_only_with_one_of_deap_s_generators(tmp_path, expr, is_known):
    results = results_of(tmp_path, toolbox_with(mutate=partial(gp.mutUniform, expr=expr, pset=PSET)), 30, 3)
    assert set(results.table("ledger").query("stage == 'mutation'").expected.notna()) == {is_known}


def test_a_limit_on_something_else_has_no_model(tmp_path):
    toolbox = toolbox_with(limit=None)
    toolbox.decorate("mate", gp.staticLimit(lambda tree: len(str(tree)), 60))
    toolbox.decorate("mutate", gp.staticLimit(len, 9), gp.staticLimit(operator.attrgetter("height"), 3))
    scheme = results_of(tmp_path, toolbox, 30, 3).table("scheme").set_index("stage")
    assert "other than height or length" in scheme.reason["crossover"]
    assert scheme.function["mutation"].endswith("staticLimit of length 9, staticLimit of height 3")


def test_a_constant_is_predicted_only_if_its_ephemeral_is_known(tmp_path, monkeypatch):
    monkeypatch.setattr(PSET.mapping["digit"], "func", partial(lambda: 1))
    results = results_of(tmp_path, toolbox_with(), 30, 3)
    for schema, is_known in (("(add 1 #)", False), ("(add x #)", True)):
        known = results.table("ledger", schemata=schema).groupby("stage").expected.count()
        assert known[["crossover", "mutation"]].tolist() == [3, 3 * is_known]


def test_what_is_seen_wins_over_what_is_declared(tmp_path, caplog):
    def effects(folder, settings):
        with gpexp.Recorder(folder, settings=settings):
            run_loop(generational, toolbox_with(select=partial(tools.selTournament, tournsize=7)), population())
        return gpexp.load(folder).table("growth").selection_effect.tolist()

    plain = effects(tmp_path / "plain", {})
    assert effects(tmp_path / "partly", {"selection": "tournament"}) == plain
    assert not caplog.text
    assert effects(tmp_path / "wrong", {"selection": "tournament", "tournament_size": 2}) == plain
    assert "say tournament_size = 2, but the script calls selTournament(tournsize=7)" in caplog.text


def recorded_loop(folder, step, toolbox=None, size=40, generations=6, recorder=gpexp.Recorder):
    with recorder(folder, toolbox=(toolbox := toolbox or toolbox_with(limit=None))):
        run_loop(step, toolbox, population(size), generations, tools.Statistics())
    return gpexp.load(folder, jobs=1)


def test_elites_count_as_in_a_study(tmp_path):
    def half_kept(toolbox, people):
        return tools.selBest(people, 20) + styles.scored(algorithms.varAnd(toolbox.select(people, 20), toolbox, 0.7, 0))

    results = recorded_loop(tmp_path, half_kept)
    generations = list(results.stored[0].generations())
    wanted = [
        (after.population.sizes[:20].mean() + now.p @ now.population.sizes) / 2 for now, after in pairwise(generations)
    ]
    growth = results.table("growth")
    assert results.table("predictions").query("theorem == 'size'").expected.tolist() == pytest.approx(wanted)
    assert (growth.mean_size + growth.selection_effect).tolist() == pytest.approx(wanted)
    assert not growth.replacement.any()


def overwriting_a_child(toolbox, people):
    return [toolbox.clone(people[0]), *generational(toolbox, people)[1:]]


@pytest.mark.parametrize("step", [styles.truncating, overwriting_a_child, styles.plus])
def test_a_generation_has_no_expectation_unless_each_draw_gives_one_child(tmp_path, step):
    assert recorded_loop(tmp_path, step).table("transmission", schemata="(add # #)").expected.isna().all()


def test_cxpb_is_not_the_rate_of_a_mate_of_one_s_own(tmp_path):
    def breed(toolbox, people):
        return styles.scored(algorithms.varAnd(toolbox.select(people, len(people)), toolbox, 0.9, 0))

    toolbox = toolbox_with(limit=None)
    toolbox.mate = lambda *pair: gp.cxOnePoint(*pair) if random.random() < 0.3 else pair
    results = recorded_loop(tmp_path, breed, toolbox)
    assert "lack crossover_rate" in results.verdicts().set_index("theorem").detail["rosca"]
    assert results.table("ledger").expected.notna().all()


def test_a_choice_of_survivors_that_is_sometimes_amended_has_no_model(tmp_path):
    def amending(toolbox, people):
        survivors = toolbox.select(people + generational(toolbox, people), len(people))
        return survivors if random.random() < 0.5 else [people[0], *survivors[1:]]

    assert recorded_loop(tmp_path, amending).table("ledger").query("stage == 'replacement'").expected.isna().all()


def test_an_estimated_choice_of_survivors_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(lexicase, "MAX_STEPS", 0)
    results = recorded_loop(tmp_path, lambda box, people: tools.selLexicase(people + generational(box, people), 40))
    ledger = results.table("ledger")
    assert ledger.estimated.tolist() == (ledger.stage == "replacement").tolist()
