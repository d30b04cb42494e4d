"""Which symbol does this name mean? The resolver joins the facts of files (`languages.facts.model`) to say.

Each layer is a class that extends the one before, and a language's rules (`navigation.rules`) extend the last:

    evaluator   from a term to its `Value`: chains, generics and overloads
    names       from a name to its `Meaning`: scopes, imports and members
    relations   between symbols: a declaration's body, subtypes and overrides

`None` always means "not known". A resolver never guesses: what it cannot settle is left to `navigation.namesakes`.
"""
