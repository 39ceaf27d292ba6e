"""One birth: the parents beside the child, and the ways up and down the family."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.descent.tracing import NEW, are_untraced, contributing_mates, first_parents, sources
from gpexp.analysis.drawing.births import own_births, stages_of_birth
from gpexp.analysis.drawing.svg import Look, Marked, key_to
from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.parts import Panel, picture, sentence
from gpexp.analysis.explorer.views.generation import program_list
from gpexp.analysis.explorer.views.program import file_name, origins
from gpexp.births import Births
from gpexp.common.arrays import Ints
from gpexp.errors import InputError

_NOT_KNOWN = "it is not known in which birth that node was new"


def stages(chosen: Chosen) -> Panel:
    if reason := chosen.window.why_no_births:
        alone = Marked.plain(chosen.program).drawn(chosen.room())
        drawn = picture(alone, (), file_name(chosen.generation, chosen.individual), f"program {chosen.individual}")
        return {"stages": [{"account": sentence(reason), "trees": [drawn]}]}
    shown, looks, numbers = [], list[Look](), count()
    for account, parts in stages_of_birth(chosen.window, chosen.individual):
        trees = []
        for caption, marked, generation, individual, steps in parts:
            drawing = marked.drawn(chosen.room(next(numbers), len(parts), 10))
            of = {"generation": generation, "individual": individual, "steps": steps}
            is_parent = generation < chosen.generation
            go = {"generation": generation, "individual": individual} if is_parent else None
            trees.append(picture(drawing, marked.explained, file_name(generation, individual), caption, of=of, go=go))
            looks += marked.explained
        shown.append({"account": account, "trees": trees})
    commands = (chosen.command(table, generation=chosen.generation) for table in ("births", "edits"))
    return {"stages": shown, "key": key_to(list(dict.fromkeys(looks))).svg, "command": "\n".join(commands)}


def parents(chosen: Chosen) -> Panel:
    before, births = chosen.window.known_births()
    roles = {int(contributing_mates(births)[chosen.individual]): "mate"}
    first = int(first_parents(births)[chosen.individual])
    roles[first] = "both parents" if first in roles else "first parent"
    rows = np.array([each for each in roles if each >= 0], np.int64)
    return {
        "table": program_list(chosen, before, rows, "birth", {"as": [roles[row] for row in rows]}),
        "notes": ["It has no parent in the generation before."] * (not len(rows)),
        "command": chosen.command("ancestry", generation=chosen.generation, individual=chosen.individual),
    }


def operators_of(births: Births, children: Ints) -> np.ndarray:
    """For each child, all the operators that edited it; or else the one that was drawn."""
    names = pd.Series("", children)
    for edits in births.steps:
        own = stage_names(pd.Series(edits.stage, edits.child)).groupby(level=0).first()
        names += (" + " + own).reindex(children, fill_value="")
    drawn = stage_names(pd.Series(births.operator[children], children))
    return names.str.removeprefix(" + ").where(names != "", drawn.mask(births.rejected[children], "copy")).to_numpy()


def children(chosen: Chosen) -> Panel:
    after, number = chosen.window.after, chosen.individual
    if chosen.generation == chosen.run.log.last:
        raise InputError("this is the last generation" + " so far" * (not chosen.run.finished))
    if after is None or after.births is None:
        raise InputError("the births of the next generation are not known")
    is_first = first_parents(after.births) == number
    rows = np.flatnonzero(is_first | (contributing_mates(after.births) == number))
    more = {"by": operators_of(after.births, rows), "as its": np.where(is_first[rows], "first parent", "mate")}
    return {
        "table": program_list(chosen, after, rows, "birth", more),
        "notes": ["It has no child in the next generation."] * (not len(rows)),
        "command": chosen.command("births", generation=after.number),
    }


def origin(chosen: Chosen) -> Panel:
    """The birth in which a clicked node was new. The tree is a program, or a child after so many `steps` of edits."""
    generation, individual, node = chosen.generation, chosen.individual, chosen.choice.node
    if chosen.choice.steps is not None:
        own = own_births(chosen.window.known_births()[1], individual)
        so_far = replace(own, steps=own.steps[: chosen.choice.steps])
        holder, position, stage = (int(each[0]) for each in sources(so_far, np.zeros(1, np.int64), np.array([node])))
        if holder == NEW and are_untraced(np.array([stage]), chosen.run)[0]:
            raise InputError(_NOT_KNOWN)
        if holder == NEW:
            return {"go": {"generation": generation, "individual": individual, "view": "birth"}}
        generation, individual, node = generation - 1, holder, position
    nodes = origins(chosen, generation, individual)
    if node not in nodes.index or pd.isna(nodes.born[node]):
        raise InputError(_NOT_KNOWN)
    return {"go": {"generation": int(nodes.born[node]), "individual": int(nodes.individual[node]), "view": "birth"}}


PANELS = [stages, parents, children, origin]
