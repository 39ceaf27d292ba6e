"""One program: its tree, its text and its simplified form."""

import pandas as pd

from gpexp.analysis.best import program as best
from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.drawing.programs import by_birth, by_viability
from gpexp.analysis.drawing.svg import Marked, key_to
from gpexp.analysis.explorer.background import Pending
from gpexp.analysis.explorer.choice import Chosen
from gpexp.analysis.explorer.parts import Panel, facts, picture, sentence
from gpexp.analysis.stored_problem import is_scaled, problem_of, why_unscored
from gpexp.errors import InputError, shorten
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.programs.notation.printing import sentences, text
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun

LONGEST_TEXT = 200_000


def origins(chosen: Chosen, generation: int, individual: int) -> pd.DataFrame:
    """Where each of a program's nodes was born, or a Pending."""
    return chosen.slowly("Tracing each node back to its birth", _origins, generation, individual)


def _origins(run: StoredRun, generation: int, individual: int) -> pd.DataFrame:
    return Ancestors(run, generation, individual).nodes()[["born", "individual", "inferred"]]


def file_name(generation: int, individual: int) -> str:
    return f"generation-{generation}-program-{individual}"


def about_program(chosen: Chosen) -> Panel:
    program = chosen.program
    values = {"Generation": chosen.generation, "Program": chosen.individual}
    values |= {"Fitness": chosen.window.now.scores[chosen.individual], "Size": len(program.codes)}
    values |= {"Depth": program.depths[0]}
    if (count := len(chosen.run.script.weights)) > 1:
        own = next(chosen.run.frames("objectives", chosen.generation)).value[count * chosen.individual :][:count]
        values |= {f"Objective {number}": value for number, value in enumerate(own)}
    return {"facts": facts(values)}


def tree(chosen: Chosen) -> Panel:
    """If it cannot have its colours, or not yet, it is drawn plain."""
    program, number, individual = chosen.program, chosen.generation, chosen.individual
    marked, found = Marked.plain(program), Panel()
    try:
        if chosen.choice.colour == "matters":
            marked = by_viability(program, chosen.run)
        elif chosen.choice.colour == "born":
            if number:
                chosen.window.known_births()
            nodes = origins(chosen, number, individual)
            marked = by_birth(program, nodes, number)
            inferred = "Some births are inferred: the true cuts of an operator are not known."
            found["notes"] = [inferred] * bool(nodes.inferred.any())
    except Pending as pending:
        found["waiting"] = str(pending)
    except InputError as error:
        found["notes"] = [sentence(error)]
    drawn = picture(
        marked.drawn(chosen.room()), marked.explained, file_name(number, individual), f"program {individual}"
    )
    return found | {
        "stages": [{"trees": [drawn | {"of": {"generation": number, "individual": individual}}]}],
        "key": key_to(marked.explained).svg,
        "command": chosen.command("origins", generation=number, individual=individual),
    }


def program_text(chosen: Chosen) -> Panel:
    written = [text(chosen.program, 0), *(sentences(chosen.program) if chosen.run.symbols.is_grammar else [])]
    return {
        "code": [shorten(each, LONGEST_TEXT) for each in written],
        "command": chosen.command("individuals", generation=chosen.generation),
    }


def simplified(chosen: Chosen) -> Panel:
    """A score of the user's own is never called here. So only a best program that was probed has a shorter form."""
    written, run = text(chosen.program, 0), chosen.run
    if not (reason := why_unscored(run)):
        program, checked = chosen.slowly("Simplifying", _simplified, written), best.SAME_OUTPUTS
    elif written == run.log.summary.best_program and (probed := best.Best(run)).checked:
        program, checked = probed.program, probed.checked
    else:
        probe = ". With a probe, as in gpexp record --probe 200, a run's best program is pruned"
        raise InputError(f"it cannot be simplified here: {reason}{probe * (run.has_plan or run.has_calls)}")
    if (size := len(program.codes)) >= (was := len(chosen.program.codes)):
        return {"notes": ["No shorter form was found."]}
    scaling = " Its fitness is that of its output after linear scaling." * is_scaled(run)
    name = f"{file_name(chosen.generation, chosen.individual)}-simplified"
    return {
        "lead": f"It has {size:,} of the {was:,} nodes, and {checked}.{scaling}",
        "code": [shorten(text(program, 0), LONGEST_TEXT)],
        "stages": [{"trees": [picture(Marked.plain(program).drawn(chosen.room(levels=9)), (), name, "simplified")]}],
    }


def _simplified(run: StoredRun, written: str) -> Trees:
    problem = problem_of(run)
    return best.simplified(parse_all([written], with_constants(problem.symbols, [written])), problem)


PANELS = [about_program, tree, program_text, simplified]
