"""C and C++, read without preprocessing and without a grammar.

Real code is full of macros where a grammar allows none, so this reader relies only on what survives them: brackets
pair up, and `;` or `{` ends a declaration. `surface` takes out comments, strings and directives, `declarations` walks
what is left a statement at a time, and `bodies` finds locals and calls with one regex each, so that the interpreter
never sees an ordinary statement. Every step keeps the text's offsets.
"""

from codeloupe.languages.cfamily.bodies import find_calls
from codeloupe.languages.cfamily.declarations import DeclarationReader
from codeloupe.languages.cfamily.surface import hide_directives, hide_literals
from codeloupe.languages.cfamily.syntax import dialect
from codeloupe.languages.model import Deadline, FileSymbols


def read_c_family(text: bytes, *, is_cpp: bool, deadline: Deadline) -> FileSymbols:
    syntax = dialect(is_cpp)
    found = FileSymbols()
    code = hide_literals(text, found)
    DeclarationReader(hide_directives(text, code, found, deadline), syntax, found, deadline).read()
    deadline.check()
    find_calls(code, syntax, found)
    return found
