"""The rules for a language that has none of its own: scopes and imports, as far as its facts go."""

from codeloupe.navigation.resolver.relations import Resolver


class Rules(Resolver):
    is_thorough = False
