"""Which gpexp this is. A version number does not say: it stays the same from one commit to the next."""

import functools
import hashlib
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("gpexp", "gpexp.problems", "gpexp.analysis", "gpexp.experiments")


@functools.cache
def folders() -> dict[str, Path]:
    """Where each package lies. In a clone they are side by side; once installed, the first holds the others."""
    specs = {name: find_spec(name) for name in _PACKAGES}
    return {name: Path(spec.origin).parent for name, spec in specs.items() if spec and spec.origin}


@functools.cache
def source_digest() -> str:
    """A checksum of the code and the report's templates, which is the same wherever they are installed."""
    texts = {
        "/".join([*package.split("."), *path.relative_to(folder).parts]): path.read_text("utf-8")
        for package, folder in folders().items()
        for path in folder.rglob("[!.]*")
        if path.suffix in (".py", ".jinja", ".css")
    }
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:16]
