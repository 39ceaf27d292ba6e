"""The selections, one class to a file. To add one, subclass `ByStrength` or `Selection`, and give it a line here.

`users` wraps a user's, `libraries` models others', and `size_control` can be laid over them.
"""

from gpexp.common.options import Registry
from gpexp.selection.base import Selection

SELECTIONS = Registry[Selection](
    {
        "proportionate": "gpexp.selection.proportionate:Proportionate",
        "tournament": "gpexp.selection.tournament:Tournament",
        "rank": "gpexp.selection.rank:Rank",
        "truncation": "gpexp.selection.truncation:Truncation",
        "double-tournament": "gpexp.selection.double_tournament:DoubleTournament",
        "lexicase": "gpexp.selection.lexicase:Lexicase",
        "epsilon-lexicase": "gpexp.selection.epsilon_lexicase:EpsilonLexicase",
    }
)
