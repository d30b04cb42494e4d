"""Where is this name defined and used?

A `Subject` is the name that a reader asks about. Everything is answered from stored text and symbols.
"""
