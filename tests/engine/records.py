"""Records for tests of the engines. Each one's head is its key."""

from codeloupe.engine.plan import Term
from codeloupe.engine.protocol import Record

ALL = Term("tags", "all")


def record(key, project="p", parts=(), weight=0, rank=0, place="", age="", **terms):
    terms = {field: text.encode() for field, text in terms.items()}
    terms["tags"] = b"all " + terms.get("tags", b"")
    return Record(key, project, terms, key.encode(), parts, weight, rank, place, age)


def write(engine, records, project="p"):
    with engine.writer() as writer, writer.lease(project):
        for each in records:
            writer.put(each)
        writer.commit()
    return engine.snapshot()


def keys(snapshot, plan=ALL, order="any", **options):
    return [hit.head.decode() for hit in snapshot.find(plan, order, **options).hits]


def contents(snapshot):
    """Each record's key with its first part; sorted, and repeats kept."""
    return sorted((hit.head.decode(), *hit.parts([0])) for hit in snapshot.find(ALL).hits)
