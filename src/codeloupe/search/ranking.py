"""What lifts a file beyond how often it has the words.

A file's score is its BM25 (below about 25 a word) plus these bonuses, all multiplied by a weight: 4 for an
ordinary file, 2 for a test, 1 for vendored or generated code. The bonuses are far enough apart that a file which
defines the word comes before every file that only uses it, whatever their weights.
"""

from codeloupe.engine.plan import Bonus, Prefix, some
from codeloupe.query.tree import Code, Leaf, Name, Text, Wildcard, Word
from codeloupe.search.word_sets import prefix_of
from codeloupe.store.terms import plan_words, tag
from codeloupe.text.words import fold, split_words

_PRINCIPAL_DEFINITION = 4000.0
_ANY_DEFINITION = 400.0
_FILE_NAME = 60.0
# Fewer letters start too many names to say which is meant, and are slow to look up.
_SHORTEST_START = 5


def bonuses(leaf: Leaf, weight: float) -> list[Bonus]:
    if isinstance(leaf, Wildcard) and leaf.field == "full" and len(start := prefix_of(leaf) or "") >= _SHORTEST_START:
        return [Bonus(Prefix("principal", fold(start)), _ANY_DEFINITION * weight)]
    if not isinstance(leaf, Word | Code | Name | Text) or getattr(leaf, "field", "full") == "hist":
        return []
    words = split_words(leaf.text)
    if isinstance(leaf, Word) and leaf.field == "path":
        return [Bonus(tag("stem", fold(leaf.text).replace("-", "_")), _FILE_NAME * weight)]
    # Of `Value::getName` the last word is the name; of other code, no one word is.
    if not words or (len(words) > 1 and not leaf.text.endswith(f"::{words[-1]}")):
        return []
    word = words[-1]
    spellings = dict.fromkeys([word, word.upper()] if word.islower() else [word])
    return [
        Bonus(plan_words("principal", [fold(word)]), _PRINCIPAL_DEFINITION * weight),
        Bonus(some(plan_words("defs", [spelling]) for spelling in spellings), _ANY_DEFINITION * weight),
        Bonus(tag("stem", fold(word)), _FILE_NAME * weight),
    ]
