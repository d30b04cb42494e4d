"""From a plan to a tantivy query."""

from tantivy import Index, Occur, Query, Schema

from codeloupe.engine.plan import Between, Bonus, Every, Keys, Near, Plan, Prefix, Run, Scored, Some, Term, is_scored


def to_query(plan: Plan, schema: Schema, *, scoring: bool = False) -> Query:
    """With `scoring`, all that is neither `Scored` nor `Bonus` is made to score nothing."""
    if scoring and not is_scored(plan):
        return Query.const_score_query(to_query(plan, schema), 0.0)
    match plan:
        case Term(field, text):
            return Query.term_query(schema, field, text, "basic")
        case Every(parts, without, optional):
            clauses = [(Occur.Must, to_query(part, schema, scoring=scoring)) for part in parts]
            clauses = clauses or [(Occur.Must, Query.const_score_query(Query.all_query(), 0.0))]
            clauses += [(Occur.MustNot, to_query(part, schema)) for part in without]
            if scoring:
                clauses += [(Occur.Should, to_query(part, schema, scoring=True)) for part in optional]
            return Query.boolean_query(clauses)
        case Some(parts):
            return Query.boolean_query([(Occur.Should, to_query(part, schema, scoring=scoring)) for part in parts])
        case Run(field, texts):
            return Query.phrase_query(schema, field, list(texts))
        case Prefix(field, text):
            return Query.regex_query(schema, field, "".join(f"\\x{{{ord(letter):x}}}" for letter in text) + ".*")
        case Between():
            return _between(plan, schema)
        case Near(field, text, distance):
            return Query.fuzzy_term_query(schema, field, text, distance, transposition_cost_one=True)
        case Keys(keys):
            return Query.term_set_query(schema, "lookup", keys)
        case Scored(Term(field, text), weight) if scoring:
            return Query.boost_query(Query.term_query(schema, field, text, "freq"), weight)
        case Scored(inner, weight):
            return Query.boost_query(to_query(inner, schema), weight) if scoring else to_query(inner, schema)
        case Bonus(inner, points):
            return Query.const_score_query(to_query(inner, schema), points) if scoring else to_query(inner, schema)


def _between(plan: Between, schema: Schema) -> Query:
    """The binding offers ranges of text only through the query parser, which needs an index, though any will do."""
    low = "[" + plan.low if plan.low and plan.includes_low else "{" + (plan.low or "!")
    high = plan.high + "]" if plan.high and plan.includes_high else (plan.high or "*") + "}"
    return Index(schema).parse_query(f"{plan.field}:{low} TO {high}")
