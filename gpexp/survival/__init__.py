"""What becomes of children once they are scored.

An `Acceptance` may refuse each child: `dynamic_depth` and `equalisation` are shipped, and `users` wraps a user's own.
Then a rule in `survivors` may let parents keep their places. `contest` carries out both for one generation.
"""

from gpexp.common.options import Registry
from gpexp.survival.base import Acceptance

ACCEPTANCES = Registry[Acceptance](
    {
        "dynamic-depth": "gpexp.survival.dynamic_depth:DynamicDepth",
        "operator-equalisation": "gpexp.survival.equalisation:Equalisation",
    }
)
