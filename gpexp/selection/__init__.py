"""The selection schemes and size controls, one to a file.

To add a scheme, write a subclass of `Selection` or of `ByStrength`, and give it a line here.
"""

from gpexp.options import Registry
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
