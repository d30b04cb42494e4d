"""Python's rules."""

from codeloupe.navigation.resolver.relations import Resolver


class Rules(Resolver):
    pass
