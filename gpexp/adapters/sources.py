"""Whether a library's function is still the one that its model was checked against.

A name is not enough: a script can replace a function, and a later release can change one. So the source is compared,
without its comments, strings and layout.
"""

import functools
import hashlib
import inspect
import io
import tokenize
from types import CodeType


@functools.cache
def digest(code: CodeType) -> str:
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(inspect.getsource(code)).readline))
    except TimeoutError:  # The script's own alarm
        raise
    except (OSError, SyntaxError, tokenize.TokenError):
        return ""
    words = [each.string for each in tokens if each.type in (tokenize.NAME, tokenize.OP, tokenize.NUMBER)]
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:12]
