"""Our model of tantivy's merge policy, held to what tantivy does."""

import pytest

from codeloupe.engine.embedded import EmbeddedEngine, merging
from codeloupe.engine.plan import Term
from codeloupe.engine.protocol import Record


def sizes(engine):
    return sorted(segment.live for segment in merging.list_segments(engine._folder.commit_file))


def write_segments(engine, counts):
    with engine.writer() as writer:
        for count in counts:
            writer._add_fillers(count)
            writer.commit()


def put(writer, keys):
    for key in keys:
        writer.put(Record(str(key), "proj", {"tags": b"real"}, b"head"))


@pytest.mark.parametrize(
    ("others", "tier"), [([15_000], 1), ([17_000], 0), ([15_000, 20_000], 0), ([11_000, 20_000], 1)]
)
def test_the_lowest_tier_is_what_tantivy_merges_with_tiny_segments(tmp_path, others, tier):
    engine = EmbeddedEngine(str(tmp_path))
    write_segments(engine, others)
    assert len(merging.lowest_tier(merging.list_segments(engine._folder.commit_file))) == tier
    write_segments(engine, [1] * (merging.SEGMENTS_PER_MERGE - tier))
    assert len(sizes(engine)) == len(others) - tier + 1


def test_the_dead_count_for_the_order_of_segments_and_not_for_their_tier(tmp_path):
    engine = EmbeddedEngine(str(tmp_path))
    with engine.writer() as writer:
        put(writer, range(14_000))
        writer._add_fillers(16_000)
        writer.commit()
        writer._add_fillers(25_000)
        writer.commit()
        for key in range(14_000):
            writer.delete(str(key))
        writer.commit()
        assert len(merging.lowest_tier(writer._segments())) == 2
        for _ in range(merging.SEGMENTS_PER_MERGE - 2):
            writer._add_fillers(1)
            writer.commit()
    assert sizes(engine) == [41_006]


@pytest.mark.parametrize("small", range(1, merging.SEGMENTS_PER_MERGE))
def test_a_heavy_lowest_tier_is_lifted_alone_however_many_segments_it_has(tmp_path, monkeypatch, small):
    engine = EmbeddedEngine(str(tmp_path))
    write_segments(engine, [20_000])
    with engine.writer() as writer:
        for key in range(small):
            put(writer, [key])
            writer.commit()
        monkeypatch.setattr(merging, "_HEAVY_BYTES", 1)
    assert len(sizes(engine)) == 2
    assert 20_000 in sizes(engine)
    assert merging.lowest_tier(merging.list_segments(engine._folder.commit_file)) == []


def test_a_large_build_merges_its_first_commits_and_then_nothing_until_it_has_many(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "_LARGE_COMMIT_BYTES", 1)
    monkeypatch.setattr(merging, "_FIRST_MERGE_BYTES", 1)
    engine, counts = EmbeddedEngine(str(tmp_path)), []
    for commit in range(17):
        with engine.writer() as writer:
            put(writer, [commit])
            writer.commit()
        counts.append(len(sizes(engine)))
    assert counts[:12] == list(range(1, 13))
    assert max(counts) < 16
    assert counts[-1] < 12
    assert engine.snapshot().count(Term("tags", "real")) == 17


@pytest.mark.parametrize(("records", "is_purged"), [(2000, True), (24_000, False)])
def test_fillers_are_deleted_only_if_that_lets_the_dead_be_purged(tmp_path, monkeypatch, records, is_purged):
    monkeypatch.setattr(merging, "_HEAVY_BYTES", 1 << 14)
    engine = EmbeddedEngine(str(tmp_path))
    with engine.writer() as writer:
        put(writer, range(records))
        writer._add_fillers(17_000)
        writer.commit()
    with engine.writer() as writer:
        for key in range(records // 4):
            writer.delete(str(key))
        writer.commit()
    [segment] = merging.list_segments(engine._folder.commit_file)
    assert segment.dead == (0 if is_purged else records // 4)
    assert engine.snapshot().count(Term("tags", "real")) == records - records // 4
