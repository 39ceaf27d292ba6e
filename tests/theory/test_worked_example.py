"""The values in docs/theory.md, through the public function."""

import pytest

import gpexp
from gpexp.theory.size.mean import next_size
from tests.reference.trees import read
from tests.support import XOR, Case

PROGRAMS = ["(AND (OR x1 x2) (NAND x1 x2))", "(OR (AND x1 x2) (NOR x1 x1))", "(OR x1 x2)", "(AND (OR x1 x1) x2)"]
H, R, CHILD = "(AND (OR = =) (= = x2))", "(AND (OR # #) #)", "(AND (OR x1 x2) x2)"
ONE_POINT = {"crossover": "one-point"}
ONLY_MUTATION = {"crossover": "none", "max_depth": 2}
ROSCA = 1.742222222

CASES = [
    (
        H,
        ONE_POINT,
        524 / 405,
        {"poli-langdon": 1.155555556, "poli-langdon-tight": 1.259259259},
        {"holland": 1.432098765},
    ),
    (H, ONE_POINT | {"crossover_points": "nodes"}, 584 / 405, {}, {}),
    (H, ONE_POINT | {"point_mutation_rate": 0.05}, 1.112152286, {"poli-langdon": 0.990744444}, {}),
    (H, ONE_POINT | {"selection": "tournament"}, 413 / 320, {"poli-langdon": 1.1375}, {}),
    (H, {"crossover": "strict-one-point"}, 16 / 9, {}, {}),
    (CHILD, {"crossover": "strict-one-point"}, 14 / 135, {}, {}),
    (H, {}, 4912 / 4725, {}, {"poli-langdon": 1.155555556}),
    (H, {"max_depth": 2}, 19216 / 14175, {}, {}),
    (H, ONLY_MUTATION | {"subtree_mutation_rate": 1}, 737 / 567, {}, {}),
    (H, ONLY_MUTATION | {"headless_chicken_rate": 1}, 302299 / 297675, {}, {}),
    (H, {"crossover": "none"}, 16 / 9, {"holland": 16 / 9, "poli-langdon": 16 / 9}, {}),
    (CHILD, ONE_POINT, 259 / 810, {}, {}),
    (CHILD, {"crossover": "none"}, 0, {"rosca": 0}, {}),
    (R, {}, 14524 / 7875, {"rosca": ROSCA}, {}),
    (R, {"max_depth": 2}, 2098 / 1125, {"rosca": ROSCA}, {}),
    (R, {"selection": "tournament"}, 1397 / 750, {"rosca": 1.76}, {}),
    (R, {"crossover_points": "koza"}, 863 / 500, {}, {"rosca": ROSCA}),
]


@pytest.mark.parametrize(("schema", "keys", "exact", "applying", "failing"), CASES)
def test_reference_values(worked_example, schema, keys, exact, applying, failing):
    table = gpexp.predict(worked_example, schema, settings={"problem": "xor"} | keys).set_index("theorem")
    for theorem, value in ({"exact": exact} | applying | failing).items():
        assert table.expected[theorem] == pytest.approx(value, abs=1e-9)
        assert table.applies[theorem] == (theorem not in failing) == (table.reason[theorem] == "")
    assert all(value > exact for value in failing.values())


def test_counts_weigh_rows_without_expanding_them(tmp_path):
    path = tmp_path / "many.csv"
    path.write_text("program,fitness,count\n(OR x1 x2),3,900000000\nx1,1,300000000\n")
    row = gpexp.predict(path, "(OR # #)", settings={"goal": "max", "crossover": "none"}).iloc[0]
    assert (row["count"], row.expected) == (9 * 10**8, pytest.approx(1.08e9))


def test_a_symbol_that_the_population_lacks_has_no_matches(worked_example, caplog):
    table = gpexp.predict(worked_example, ["(OR x3 #)", "(= = = =)"], settings={"goal": "max"})
    assert not table.expected.any()
    assert 'no program has the symbol "x3"' in caplog.text


@pytest.mark.parametrize(
    ("keys", "h", "r", "size"),
    [
        ({"crossover": "uniform"}, 184 / 135, 152 / 81, 49 / 9),
        ({"crossover": "size-fair"}, 140362 / 91125, 193102 / 91125, 49 / 9),
        ({"crossover": "size-fair", "max_depth": 2}, 145562 / 91125, 196072 / 91125, 32638 / 6075),
        ({"mutation": "hoist"}, 32 / 45, 68 / 75, 706 / 225),
        ({"mutation": "shrink"}, 8 / 15, 58 / 45, 203 / 45),
        ({"mutation": "insert"}, 29 / 50, 277 / 150, 308 / 45),
        ({"mutation": "node-replacement"}, 41 / 27, 241 / 120, 49 / 9),
    ],
)
def test_reference_values_of_the_other_operators(worked_example, keys, h, r, size):
    keys = keys | ({"crossover": "none", "mutation_rate": 0.7} if "mutation" in keys else {})
    table = gpexp.predict(worked_example, [H, R], settings={"problem": "xor"} | keys)
    assert table[table.theorem == "exact"].expected.tolist() == pytest.approx([h, r])
    case = Case(XOR, list(map(read, PROGRAMS)), [4, 1, 3, 1], {"goal": "max"} | keys, [])
    assert next_size(case.pool, case.mix).mean == pytest.approx(size)
