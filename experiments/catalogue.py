"""What there is to choose from."""

import pandas as pd

from gpexp.evolution.scheme import REGISTRIES
from gpexp.experiments.study import shipped_studies
from gpexp.options import plain
from gpexp.problems import PROBLEMS
from gpexp.problems.derivations import SHIPPED
from gpexp.settings import KEYS, Settings


def catalogue() -> pd.DataFrame:
    """All that a study can name, and the shipped studies, as `kind, name, default, description`."""
    rows = [("problem", name, "", (module.__doc__ or "").splitlines()[0]) for name, module in PROBLEMS.items()]
    rows += [("study", name, "", text.splitlines()[0].lstrip("# ")) for name, text in shipped_studies().items()]
    rows += [
        ("grammar", name, "", path.read_text("utf-8").splitlines()[0].lstrip("# ")) for name, path in SHIPPED.items()
    ]
    fields = [(key, Settings.model_fields[key], "") for key in KEYS]
    for kind, registry in REGISTRIES.items():
        for name, model in registry.items():
            rows.append((kind, name, "", (model.__doc__ or "").splitlines()[0]))
            fields += [(key, field, f" ({name})") for key, field in model.model_fields.items() if key not in KEYS]
    for name, module in PROBLEMS.items():
        fields += [(key, field, f" ({name})") for key, field in module.Options.model_fields.items()]
    rows += [
        ("setting", key, plain(field.default), f"{field.description or 'an option'}{owner}")
        for key, field, owner in fields
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "default", "description"])
