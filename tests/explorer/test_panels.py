"""What each panel says, against the tables."""

import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import gpexp
from gpexp.analysis.explorer import folder as folders
from gpexp.analysis.explorer.views import PANELS, schema
from tests.explorer.support import QUIETLY, STORED, STUDIES, AtOnce, asked, made, nodes_in, number_in, rows_of
from tests.recording.styles import population, run_loop
from tests.recording.support import recorded


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(folders, "Background", AtOnce)
    monkeypatch.setattr(schema, "_STRETCH_NODES", 70_000)


USUAL = ("xor", "tuned", "pareto", "chains", "own function", "permuted", *STORED)


@pytest.fixture(
    params=[pytest.param(name, marks=[pytest.mark.long] * (name not in USUAL)) for name in [*STUDIES, *STORED]]
)
def results(request, tmp_path):
    return made(request.param, tmp_path)


def test_every_panel_shows_something_or_says_why_not(results):
    folder = folders.Folder(results.folder)
    for run in (each for each in results.stored if each.number == 0):
        for generation in {run.numbers[0], run.log.last}:
            choice = {"variant": run.variant.name, "generation": generation}
            shape = asked(folder, "edit", **choice, tool="shape").get("go", {"schema": "#"})
            found = {name: asked(folder, name, **choice, **shape) for name in PANELS}
            missing = {name for name, panel in found.items() if "missing" in panel}
            if run.settings.log == "summary":
                assert found.keys() - missing == {
                    "outline",
                    "answers",
                    "fitness",
                    "size",
                    "diversity",
                    "summary",
                    "hyperspaces",
                }
                assert all('log = "summary"' in found[name]["missing"] for name in missing)
            elif run.has_plan and not run.log.unmodelled:
                assert missing - {"simplified", "working"} == ({"children"} if generation else {"parents", "changes"})
            else:
                assert missing <= {"simplified", "working", "parents", "children", "changes", "origin"}


def test_the_lists_and_the_family_are_those_of_the_tables(results):
    folder, run = folders.Folder(results.folder), results.lossless[0]
    choice = {"variant": run.variant.name, "run": run.number, "generation": run.numbers[-2]}
    individuals = results.table("individuals", **choice)
    listed = rows_of(folder, "programs", **choice, sort="program")
    assert [number_in(row["size"]) for row in listed] == individuals["size"].tolist()
    assert [number_in(row["fitness"]) for row in listed] == pytest.approx(individuals.fitness.tolist(), rel=1e-5)
    assert [row["text"][:100] for row in listed] == [text[:100] for text in individuals.program]
    points = pd.DataFrame(asked(folder, "scatter", **choice)["chart"]["columns"])
    assert points.groupby("size").programs.sum().to_dict() == Counter(individuals["size"])
    shapes = {row["go"]["schema"]: number_in(row["programs"]) for row in rows_of(folder, "hyperspaces", **choice)}
    assert shapes == dict(results.table("hyperspaces", **choice)[["hyperspace", "count"]].values)

    later = choice | {"generation": run.log.last}
    if results.table("births", **later).empty:
        assert "not known" in asked(folder, "children", **choice)["missing"]
        return
    down = {
        (parent, row["go"]["individual"])
        for parent in range(len(individuals))
        for row in rows_of(folder, "children", **choice, individual=parent)
    }
    for child in range(0, len(results.table("individuals", **later)), 4):
        ancestors = results.table("ancestry", **later, individual=child).query(f"generation == {choice['generation']}")
        up = {row["go"]["individual"] for row in rows_of(folder, "parents", **later, individual=child)}
        assert up == set(ancestors.individual) == {parent for parent, own in down if own == child}


@pytest.mark.parametrize("name", ["xor", "one-point", "constants", "pareto", "grammar", "chains", "format-2/script"])
@pytest.mark.parametrize("tool", ["subtree", "node", "fragment"])
def test_a_clicked_schema_has_the_counts_of_the_tables(name, tool, tmp_path):
    results = made(name, tmp_path)
    folder, run = folders.Folder(results.folder), {"variant": results.variants[0].name, "run": 0}
    individuals = results.table("individuals", **run, generation=1)
    choice = run | {"generation": 1, "individual": int(individuals[individuals["size"] > 1]["size"].idxmin())}
    choice |= asked(folder, "edit", **choice, tool=tool, node=1)["go"]
    counts, predictions, transmission = (
        results.table(table, **run, schemata=choice["schema"]) for table in ("schemata", "predictions", "transmission")
    )
    assert str(choice["individual"]) in [row["program"] for row in rows_of(folder, "matches", **choice)]
    assert len(rows_of(folder, "matches", **choice)) == counts.programs[1]
    course = pd.DataFrame(asked(folder, "course", **choice)["chart"]["columns"], dtype=float)
    assert course["count"].tolist() == counts["count"].tolist()
    for theorem, rows in predictions.groupby("theorem"):
        drawn = course[theorem][1:] if theorem in course else np.full(len(rows), np.nan)
        np.testing.assert_allclose(drawn, rows.expected.where(rows.applies).astype(float))
    if tool != "fragment":
        facts = {label.lower(): number_in(value) for label, value in asked(folder, "changes", **choice)["facts"]}
        assert facts == transmission.loc[0, ["created", "disrupted", "survived"]].to_dict()
    working = asked(folder, "working", **choice)
    if "html" in working:
        expected = number_in(working["html"].partition("Expected in the next")[2].partition("<")[0].split()[-1])
        assert expected == pytest.approx(predictions.expected[0], rel=1e-5)
    elif "table" in working:
        ledger = results.table("ledger", **run, generation=0, schemata=choice["schema"])
        observed = [number_in(row["observed"]) for row in rows_of(folder, "working", **choice)]
        assert observed == pytest.approx(ledger["observed"].tolist(), rel=1e-5)
    else:
        assert not predictions.applies[0]


@pytest.fixture
def four_programs(tmp_path):
    programs = ["(AND (OR x1 x2) (NAND x1 x2))", "(OR (AND x1 x2) (NOR x1 x1))", "(OR x1 x2)", "(AND (OR x1 x1) x2)"]
    study = {"problem": "xor", "initial_programs": programs, "population": 4, "generations": 1, "runs": 1}
    return folders.Folder(gpexp.run(study, tmp_path, **QUIETLY).folder)


def test_clicks_turn_nodes_into_wildcards_and_back(four_programs):
    choice = {"generation": 0, "individual": 0}
    for tool, node, schema_now in [
        ("subtree", 1, "(AND # (NAND x1 x2))"),
        ("node", 4, "(AND # (= x1 x2))"),
        ("node", 3, "(AND (OR x1 =) (= x1 x2))"),
        ("subtree", 4, "(AND (OR x1 =) #)"),
        ("node", 3, "(AND (OR x1 x2) #)"),
        ("subtree", 4, "(AND (OR x1 x2) (NAND x1 x2))"),
        ("like", 1, "{like (OR x1 x2)}"),
        ("like", 0, "like (AND (OR x1 x2) (NAND x1 x2))"),
        ("fragment", 4, "{(NAND x1 x2)}"),
        ("shape", 0, "(= (= = =) (= = =))"),
    ]:
        choice |= asked(four_programs, "edit", **choice, tool=tool, node=node)["go"]
        assert choice["schema"] == schema_now
    unmatched = asked(four_programs, "editor", generation=0, individual=3, schema="(AND (OR = x2) #)")
    assert nodes_in(unmatched["stages"][0]["trees"][0]["svg"])[3] == ("x1", "differs from it")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"schema": "(AND x1"}, "clos"),
        ({"schema": "(ADN # #)"}, '"AND"'),
        ({"schema": "(AND = " * 10_001 + "=" + ")" * 10_001}, "20,003 nodes; the limit here is 20,000"),
        ({"schema": "x" * 300_000}, "the limit here is 200,000"),
        ({"variant": "other"}, "Unknown variant"),
        ({"run": 3}, "no run 3"),
        ({"generation": 2}, "not stored"),
        ({"individual": 4}, "from 0 to 3"),
        ({"colour": "red"}, "wrong colour"),
    ],
)
def test_a_wrong_choice_gets_its_cause(four_programs, choice, message):
    assert message in asked(four_programs, "matches", **{"schema": "#"} | choice)["missing"]


@pytest.mark.parametrize("name", ["constants", "permuted", "format-2/script"])
def test_a_node_leads_to_the_birth_in_which_it_was_new(name, tmp_path):
    results = made(name, tmp_path)
    folder, run = folders.Folder(results.folder), {"variant": results.variants[0].name, "run": 0}
    for child in range(0, 10, 2):
        choice = run | {"generation": 3, "individual": child}
        origins = results.table("origins", **choice)
        births = [
            {"generation": row.born, "individual": row.individual, "view": "birth"} for row in origins.itertuples()
        ]
        assert [asked(folder, "origin", **choice, node=node)["go"] for node in origins.node] == births
        # The same, from the child as it stands after all its edits.
        assert [asked(folder, "origin", **choice, node=node, steps=9)["go"] for node in origins.node] == births


def test_each_command_prints_a_table(command, tmp_path):
    study = {"problem": "xor", "runs": 2, "generations": 3, "variant": [{"name": "a"}, {"name": "it's $HOME"}]}
    folder = folders.Folder(gpexp.run(study, tmp_path / "two words", **QUIETLY).folder)
    choice = {"variant": "it's $HOME", "run": 1, "generation": 2, "schema": "(OR # #)"}
    lines = {line for name in PANELS for line in asked(folder, name, **choice).get("command", "").splitlines()}
    assert len(lines) >= 12
    for line in lines:
        table = command(*shlex.split(line)[1:]).table
        assert set(zip(table.variant, table.run, strict=True)) == {("it's $HOME", 1)}


def test_awkward_scores_are_listed_and_left_out_of_the_plot(tmp_path):
    scores = [1e-3, 0.5, 0.6, 1e300, np.inf, np.nan]
    table = pd.DataFrame({"generation": [0] * 6 + [10] * 6, "program": "(f x)", "fitness": scores * 2})
    folder = folders.Folder(gpexp.import_runs(table, tmp_path, settings={"goal": "min"}).folder)
    assert [row["fitness"] for row in rows_of(folder, "programs")] == ["0.001", "0.5", "0.6", "1e+300", "inf", ""]
    scatter = asked(folder, "scatter")
    assert scatter["notes"] == ["Not drawn, for want of a finite fitness: 2."]
    assert scatter["chart"]["scale"]["unit"] <= 1e-3
    assert asked(folder, "outline")["generations"] == [0, 10]
    assert asked(folder, "course", schema="(f #)")["chart"]["columns"] == {"generation": [0, 10], "count": [6, 6]}
    assert asked(folder, "about_schema", schema="(g #)")["caution"] == "No program of this run has g."


def test_a_damaged_run_is_named_and_the_others_open(tmp_path):
    results = gpexp.run({"problem": "xor", "runs": 2, "generations": 2}, tmp_path, **QUIETLY)
    (results.stored[0].folder / "000000-edits.parquet").write_text("spoilt")
    folder = folders.Folder(tmp_path)
    assert "edits.parquet is damaged" in asked(folder, "outline")["missing"]
    assert asked(folder, "outline", run=1)["generations"] == [0, 1, 2]


def test_a_change_is_put_down_to_every_operator_that_edited_the_child(tmp_path):
    results = made("one-point", tmp_path)
    edits, folder = results.table("edits", generation=1), folders.Folder(results.folder)
    stages = edits.drop_duplicates(["child", "stage"]).groupby("child").stage.agg(" + ".join)
    rows = [
        row
        for gate in ("AND", "OR", "NAND", "NOR")
        for row in rows_of(folder, "changes", generation=1, schema=f"({gate} # #)")
    ]
    assert [row["by"] for row in rows] == [stages[int(row["program"])] for row in rows]
    assert "crossover + point-mutation" in [row["by"] for row in rows]


def test_a_run_that_cannot_be_laid_beside_leaves_the_chosen_one(four_programs):
    found = asked(four_programs, "fitness", beside_variant="default", beside_run=9)
    assert found["notes"] == ["The run beside it cannot be shown. There is no run 9."]
    assert found["chart"] == asked(four_programs, "fitness")["chart"]


def test_what_a_second_mate_gave_is_not_called_new(tmp_path):
    def twice(toolbox, people):
        children = list(map(toolbox.clone, toolbox.select(people, len(people))))
        for shift in (0, 1):
            for place in range(shift, len(children) - 1, 2):
                toolbox.mate(children[place], children[place + 1])
        for child in children:
            del child.fitness.values
        return children

    _, results = recorded(tmp_path, lambda toolbox: run_loop(twice, toolbox, population(), 2))
    child = int(results.table("edits", generation=1).query("origin == 'material'").child.iloc[-1])
    born = results.table("origins", generation=1, individual=child).born
    assert born.isna().any()
    assert set(born.dropna()) <= {0}
    stages = asked(folders.Folder(tmp_path), "stages", generation=1, individual=child)["stages"]
    assert "from another mate" in " ".join(each["account"] for each in stages)
