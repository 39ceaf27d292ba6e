"""What there is to choose from."""

import tomllib

import pandas as pd

from gpexp.common.options import plain
from gpexp.evolution.scheme import REGISTRIES
from gpexp.experiments.study.files import Opening, shipped_studies
from gpexp.problems import PROBLEMS, options_of
from gpexp.problems.derivations import SHIPPED
from gpexp.settings import KEYS, Settings


def catalogue() -> pd.DataFrame:
    """All that a study can name, and the shipped studies, as `kind, name, default, description`.

    Examples
    --------
    >>> gpexp.catalogue().query("kind == 'problem'").name[0]
    'xor'
    """
    rows = [("problem", name, "", (module.__doc__ or "").splitlines()[0]) for name, module in PROBLEMS.items()]
    rows += [("study", name, "", tomllib.loads(text)["question"]) for name, text in shipped_studies().items()]
    rows += [
        ("grammar", name, "", path.read_text("utf-8").splitlines()[0].lstrip("# ")) for name, path in SHIPPED.items()
    ]
    fields = [(key, Settings.model_fields[key], "") for key in KEYS]
    fields += [(key, field, "") for key, field in Opening.model_fields.items()]
    for kind, registry in REGISTRIES.items():
        for name, model in registry.items():
            rows.append((kind, name, "", (model.__doc__ or "").splitlines()[0]))
            fields += [(key, field, f" ({name})") for key, field in model.model_fields.items() if key not in KEYS]
    for name in PROBLEMS:
        fields += [(key, field, f" ({name})") for key, field in options_of(name).model_fields.items()]
    rows += [
        ("setting", key, plain(field.default), f"{field.description or 'an option'}{owner}")
        for key, field, owner in fields
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "default", "description"])
