"""What is measured in a recording. The agent and training both call this code.

`sets.feature_set` is the way in. Importing this package loads no feature code.
"""


class Unusable(Exception):
    """A clip that a feature set cannot describe. It is rejected, never scored."""

    @property
    def reason(self) -> str:
        return str(self)
