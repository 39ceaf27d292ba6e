"""Births as format 1 stores them: at most one edit among the `individuals`, and point `mutations` apart."""

import numpy as np
import pyarrow as pa

from gpexp.births import Edits, Origin, Stage
from gpexp.common.arrays import offsets_of


def as_edits(individuals: pa.Table, material: pa.Table | None, mutations: pa.Table | None) -> tuple[pa.Table, pa.Table]:
    """The `edits` and `material` of one segment, as format 2 stores them."""
    rows = {
        name: individuals[name].to_numpy().astype(np.int64)
        for name in individuals.column_names
        if name not in ("score", "p")
    }
    generation, operator = rows["generation"], rows["operator"]
    child = np.arange(len(generation)) - np.searchsorted(generation, generation)
    origin = np.where(operator == Stage.CROSSOVER, Origin.MATE, Origin.MATERIAL)
    edited = rows["added"] > 0
    first = Edits(child, operator, rows["cut"], rows["removed"], origin, rows["graft"], rows["added"]).take(edited)
    edits = [pa.table({"generation": generation[edited], "step": 0 * first.child} | first._asdict())]
    nothing = np.arange(0)
    owners, codes = (
        [nothing if material is None else material[name].to_numpy().astype(np.int64)] for name in ("generation", "code")
    )
    if mutations is not None:
        when, node, code = (mutations[name].to_numpy().astype(np.int64) for name in ("generation", "node", "code"))
        starts = offsets_of(rows["size"])
        node += starts[np.searchsorted(generation, when)]
        row = np.searchsorted(starts, node, side="right") - 1
        # Each new symbol follows its generation's other material.
        earlier = np.searchsorted(owners[0], when, side="right") - np.searchsorted(owners[0], when)
        graft = earlier + np.arange(len(when)) - np.searchsorted(when, when)
        second = Edits.of(child[row], node - starts[row], 1, Origin.MATERIAL, graft, 1, Stage.POINT_MUTATION)
        edits.append(pa.table({"generation": when, "step": np.ones_like(when)} | second._asdict()))
        owners.append(when)
        codes.append(code)
    all_material = pa.table({"generation": np.concatenate(owners), "code": np.concatenate(codes)})
    return pa.concat_tables(edits).sort_by("generation"), all_material.sort_by("generation")
