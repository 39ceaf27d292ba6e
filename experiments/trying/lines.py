"""How a DEAP script would write a change that is given in a study's keys. An InputError says why it cannot."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from gpexp.adapters.deap import names as deap
from gpexp.common.options import validated
from gpexp.common.words import listed
from gpexp.errors import InputError, unknown
from gpexp.evolution.models import DROP_INS, KNOWN, REGISTRIES, study_keys
from gpexp.evolution.scheme import own_options
from gpexp.evolution.seen_schemes import fits_among
from gpexp.function_specs import FunctionSpec, Limit, Role
from gpexp.settings import KEYS, Settings
from gpexp.store.reader import StoredRun

_ALIASES: dict[Role, str] = {"selection": "select", "crossover": "mate", "mutation": "mutate"}
_KEYS: dict[Role, set[str]] = {
    "selection": {
        "selection",
        "tournament_size",
        "max_mean_size",
        "size_pressure",
        "rank_pressure",
        "truncation_share",
    },
    "crossover": {"crossover", "crossover_points"},
    "mutation": {"mutation", "gaussian_sd", "point_mutation_rate", "mutation_depth", "mutation_method"},
}
_LIMITS = {"max_size": ("length", "len"), "max_depth": ("height", "lambda tree: tree.height")}
"""Each has the measure of a `Limit`, and that measure as a script writes it."""
_IN_DEAP = {
    "tournament": deap.TOURNAMENT,
    "double-tournament": deap.DOUBLE_TOURNAMENT,
    "proportionate": deap.ROULETTE,
    "shrink": "mutShrink",
    "insert": "mutInsert",
    "node-replacement": "mutNodeReplacement",
}
_WITHOUT_SET = ("mutShrink", "hoist", "permutation")
_IMPORTS = {"tools": "from deap import tools", "gp": "from deap import gp", "gpexp": "import gpexp"}


class Edit(NamedTuple):
    line: str
    place: str
    plan: dict[str, Any]
    """The edits, as `adapters.deap.changing` takes them."""
    limits: list[Limit]

    def is_in(self, run: StoredRun) -> bool:
        """Whether the run was seen to use all of it."""
        specs = run.script.specs
        limits = {limit for spec in specs for limit in spec.limits}
        used = (any(_is_call_of(new, spec) for spec in specs) for new in self.plan["functions"].values())
        return all(used) and limits.issuperset(self.limits)


def _is_call_of(new: Mapping[str, Any], spec: FunctionSpec) -> bool:
    is_named = new["name"].rpartition(".")[2] == spec.name
    return is_named and all(new["options"].get(option, value) == value for option, value in spec.options)


def check_keys(keys: Mapping[str, Any]) -> None:
    """Refuse what no script could take."""
    for key in keys:
        if key not in (known := [*KEYS, *own_options()]):
            raise unknown("setting", key, known)
        if key not in _LIMITS and not any(key in each for each in _KEYS.values()):
            how = "; try another cxpb or mutpb by hand" * key.endswith("_rate")
            raise InputError(f"{key} is up to the script's own loop, and only its toolbox can be changed{how}")
    values = {key: value for key, value in keys.items() if key in KEYS}
    validated(Settings, values | {"mutation_rate": 0.0} if "mutation" in keys else values, recorded=True)


def _parent_selections(run: StoredRun) -> list[FunctionSpec]:
    return [each for each in run.script.specs if each.role == "selection" and each.name != deap.VAR_OR]


def scheme_seen(run: StoredRun) -> dict[str, Any]:
    """What a change has to know of a script's scheme, in a study's keys."""
    tournaments = [each for each in _parent_selections(run) if not each.unmodelled and each.name in _IN_DEAP.values()]
    found = study_keys(tournaments[0]) if len(tournaments) == 1 else {}
    depths = [dict(each.options).get("max_") for each in run.script.specs if each.name == deap.UNIFORM_MUTATION]
    return found | ({"mutation_depth": depths[0]} if any(depths) else {})


def edit_for(keys: Mapping[str, Any], run: StoredRun, entries: Mapping[str, Any]) -> Edit:
    """`run` is one of the script as it is, and `entries` are what its toolbox registers."""
    check_keys(keys)
    if fits_among(run.script.specs):
        raise InputError("gplearn has no toolbox to put a change into")
    statements, places, functions, limits, limited = [], [], {}, [], []
    for role in (role for role in _KEYS if _KEYS[role] & keys.keys()):
        entry = entries[alias := _alias_of(role, run, entries)]
        if entry["is_wrapped"]:
            raise InputError(f"the script's {alias} has a decorator on the line that registers it, which would be lost")
        new = functions[alias] = _function_for(role, keys, run, entry)
        options = [f"pset={entry['pset']}"] * new["takes_set"]
        options += [f"{name}={_literal(value)}" for name, value in new["options"].items()]
        statement = f"{entry['toolbox']}.register({', '.join([_literal(alias), new['name'], *options])})"
        statements += [*_imports(new["name"], entry), statement]
        places.append(f"in place of {listed(entry['places'])}")
    for key in (key for key in _LIMITS if key in keys):
        limits.append(limit := Limit(_LIMITS[key][0], keys[key]))  # type: ignore[arg-type]
        own = [each.most for spec in run.script.specs for each in spec.limits if each.measure == limit.measure]
        if own and max(own) <= limit.most:
            raise InputError(f"the script's own limit of {max(own)} would stay in force")
        called = {spec.role for spec in run.script.specs}
        limited = [_alias_of(role, run, entries) for role in ("crossover", "mutation") if role in called]
        if not limited:
            raise InputError("the script was not seen to call a crossover or a mutation of its toolbox")
        decorator = f"gp.staticLimit({_LIMITS[key][1]}, {limit.most})"
        statements += _imports(decorator, entries[limited[0]])
        statements += [f'{entries[alias]["toolbox"]}.decorate("{alias}", {decorator})' for alias in limited]
        places.append("after the toolbox is set up")
    measured = [(_LIMITS[key][1], keys[key]) for key in _LIMITS if key in keys]
    plan = {"functions": functions, "limits": measured, "limited": limited}
    return Edit("; ".join(dict.fromkeys(statements)), ", and ".join(dict.fromkeys(places)), plan, limits)


def _literal(value: Any) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _imports(name: str, entry: Mapping[str, Any]) -> list[str]:
    module = name.partition(".")[0]
    return [] if module in entry["imported"] else [_IMPORTS[module]]


def _alias_of(role: Role, run: StoredRun, entries: Mapping[str, Any]) -> str:
    """The usual alias, or else the only one under which the script has a function that it uses in this role."""
    used = {spec.name for spec in run.script.specs if spec.role == role}
    own = [alias for alias, entry in entries.items() if entry["function"] in used - {deap.BEST}]
    if _ALIASES[role] in entries or len(own) == 1:
        return _ALIASES[role] if _ALIASES[role] in entries else own[0]
    raise InputError(f"the script registers {'more than one' if own else 'no'} {role} in a toolbox")


def _function_for(role: Role, keys: Mapping[str, Any], run: StoredRun, entry: Mapping[str, Any]) -> dict[str, Any]:
    values, kept = dict(keys), {}
    if role == "selection":
        if run.variant.objective or "fit_attr" in entry["options"]:
            raise InputError("the script selects by more than one plain fitness, which the new selection would not")
        if deap.only_ranks(entry["function"]):
            raise InputError(f"the script's {entry['function']} picks survivors, and does not draw parents")
        seen = scheme_seen(run)
        values = {"size_pressure": 1.4, "fitness_first": True} | seen | values
        if "selection" not in values or (values["selection"] != "tournament" and "max_mean_size" in keys):
            raise InputError(f"that needs a plain tournament, and the script selects with {entry['function']}")
        values.setdefault("tournament_size", 2)
        kept = {"k": entry["options"]["k"]} if "k" in entry["options"] else {}
    name = _name_for(role, values)
    known = KNOWN[name]
    if idle := (_KEYS[role] & keys.keys()) - {role, *known.options.values()}:
        raise InputError(f"{min(idle)} does nothing under {name}")
    options = {option: values[key] for option, key in known.options.items() if key in values}
    module = "gpexp.operators" if name in DROP_INS else "tools" if role == "selection" else "gp"
    takes_set = role == "mutation" and name not in _WITHOUT_SET
    return {"name": f"{module}.{name}", "options": options | kept, "takes_set": takes_set}


def _name_for(role: Role, values: Mapping[str, Any]) -> str:
    if role == "selection" and "max_mean_size" in values:
        return "ceiling_selection"
    if role == "mutation" and role not in values:
        return "point_mutation" if "point_mutation_rate" in values else "subtree_mutation"
    if (chosen := values.get(role, "standard")) not in (homes := REGISTRIES[role].homes):
        raise unknown(role, chosen, homes)
    drop_ins = [name for name, known in DROP_INS.items() if known.model == homes[chosen]]
    if not drop_ins and chosen not in _IN_DEAP:
        raise InputError(f"{chosen} needs the error on each case, which the script's fitness does not have")
    return drop_ins[0] if drop_ins else _IN_DEAP[chosen]
