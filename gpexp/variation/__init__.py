"""The operators, one class to a file. To add one, subclass `Variation` or `Rewrite`, and give it a line here.

`breeding` mixes them at their rates. `users_cuts` and `users_function` wrap a user's, and `libraries` models others'.
"""

from gpexp.common.options import Registry
from gpexp.variation.base import Variation

CROSSOVERS = Registry[Variation](
    {
        "standard": "gpexp.variation.standard:Standard",
        "one-point": "gpexp.variation.one_point:OnePoint",
        "strict-one-point": "gpexp.variation.one_point:StrictOnePoint",
        "uniform": "gpexp.variation.uniform:Uniform",
        "size-fair": "gpexp.variation.size_fair:SizeFair",
    }
)
MUTATIONS = Registry[Variation](
    {
        "hoist": "gpexp.variation.hoist:Hoist",
        "shrink": "gpexp.variation.shrink:Shrink",
        "insert": "gpexp.variation.insert:Insert",
        "node-replacement": "gpexp.variation.node_replacement:NodeReplacement",
        "permutation": "gpexp.variation.permutation:Permutation",
        "gaussian": "gpexp.variation.gaussian:Gaussian",
    }
)
