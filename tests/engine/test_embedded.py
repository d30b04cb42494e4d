"""The kernel's engine across segments, merges, overlays, format 1 and damaged bytes."""

import random
import shutil
import tarfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from codeloupe import _core
from codeloupe.engine.embedded import EmbeddedEngine
from codeloupe.engine.overlay import Overlay
from codeloupe.engine.plan import EVERYTHING, Every, Near, Prefix, Run, Scored, Term
from codeloupe.errors import DamagedIndexError
from engine.records import ALL, keys, record, write
from engine.test_contract import WORDS, fits, random_plan
from faults.harness import IS_LONG

# Some share more than the seven bytes by which terms are sorted at a time.
NAMES = [*WORDS, "a" * 7, "a" * 8, "a" * 14, "a" * 7 + "\0", "a" * 15, "a" * 14 + "b", "Ab", "AB"]


def random_text(rng, key):
    common = rng.sample(NAMES[:6], 2)
    terms = {"words": rng.choices(NAMES, k=6), "refs": {*common, *rng.sample(NAMES, 3)}, "defs": [rng.choice(NAMES)]}
    return {"key": key, "rank": rng.getrandbits(62), "place": f"{rng.random()}", **terms}


def as_record(text):
    terms = {field: " ".join(text[field]) for field in ("words", "refs", "defs")}
    return record(text["key"], parts=[b"", text["place"].encode()], rank=text["rank"], place=text["place"], **terms)


def change(rng, writer, texts, count):
    for key in (f"k{rng.randrange(400)}" for _ in range(count)):
        if rng.random() < 0.2:
            texts.pop(key, None)
            writer.delete(key)
        else:
            texts[key] = random_text(rng, key)
            writer.put(as_record(texts[key]))
    writer.commit()


def assert_answers(rng, snapshot, texts):
    for _ in range(40):
        plan, order = random_plan(rng, texts), rng.choice(["rank", "place"])
        fitting = sorted((text for text in texts if fits(plan, text)), key=lambda text: text[order])
        found = [(hit.sort_key, *hit.parts([1])) for hit in snapshot.find(plan, order, expect=1).hits]
        assert found == [(text[order], text["place"].encode()) for text in fitting], plan

        letters, limit = rng.choice([[], ["aA"], ["aA", "bB"], ["é", "a"]]), rng.choice([1, 3, 200])
        counts = Counter(name for text in fitting for field in ("refs", "defs") for name in text[field])
        starting = [
            (name, count)
            for name, count in counts.items()
            if len(name) >= len(letters) and all(map(str.__contains__, letters, name))
        ]
        commonest = sorted(starting, key=lambda term: (-term[1], term[0]))[:limit]
        assert snapshot.terms(["refs", "defs"], letters, plan, limit) == commonest, (plan, letters)


@pytest.mark.parametrize("seed", range(20 if IS_LONG else 1))
def test_answers_hold_through_commits_merges_and_overlays(tmp_path, seed):
    rng, engine, texts = random.Random(seed), EmbeddedEngine(str(tmp_path)), {}
    for counts in ([300, 20, 5], [60] * 6):
        with engine.writer() as writer:
            for count in counts:
                change(rng, writer, texts, count)
        assert_answers(rng, engine.snapshot(), list(texts.values()))
    assert len(list(tmp_path.glob("engine/*.data"))) < 6
    overlay = Overlay(engine.snapshot())
    for _ in range(2):
        change(rng, overlay, texts, 40)
    assert_answers(rng, overlay.snapshot(), list(texts.values()))
    assert {f"k{number}" for number in range(400) if overlay.snapshot().get(f"k{number}")} == texts.keys()


def test_hits_can_be_read_in_any_order(tmp_path):
    snapshot = write(EmbeddedEngine(str(tmp_path)), [record(f"k{number}", rank=-number % 500) for number in range(500)])
    hits = snapshot.find(ALL, "rank", start=3, expect=1).hits
    assert (len(hits), hits[400].sort_key, hits[0].sort_key, next(hits).sort_key, hits.at) == (500, 400, 0, 3, 4)
    with pytest.raises(IndexError):
        hits[500]


@pytest.mark.parametrize(("apart_in_ten", "given"), [(1, 300), (9, 30)])
def test_a_hint_is_skipped_only_where_it_rules_out_little(tmp_path, apart_in_ten, given):
    texts = {f"k{number}": "b a" if number % 10 < apart_in_ten else "a b" for number in range(300)}
    records = [record("other", words="a c"), *(record(key, words=text) for key, text in texts.items())]
    snapshot = write(EmbeddedEngine(str(tmp_path)), records)
    found = keys(snapshot, Run("words", ("a", "b"), is_hint=True))
    assert len(found) == given
    assert set(found) >= set(keys(snapshot, Run("words", ("a", "b")))) == {key for key in texts if texts[key] == "a b"}


def format_1(folder):
    with tarfile.open(Path(__file__).parents[1] / "formats/1.tar.xz") as saved:
        saved.extractall(folder, filter="data")
    return EmbeddedEngine(str(folder / "index"))


def all_parts(hit):
    parts = []
    with suppress(DamagedIndexError):
        while len(parts) < 50:
            parts += hit.parts([len(parts)])
    return parts


def test_records_of_format_1_outlive_a_merge_with_new_ones(tmp_path):
    def stored():
        return sorted((hit.head, all_parts(hit)) for hit in engine.snapshot().find(Every((), (ALL,))).hits)

    engine = format_1(tmp_path)
    before, old_files = stored(), set(tmp_path.glob("index/engine/*.store"))
    for number in range(20):
        write(engine, [record(f"k{number}", words="word " * 20_000, parts=[b"new"])])
        assert stored() == before != []
        if not any(path.exists() for path in old_files):
            break
    assert 0 < number < 19
    assert len(keys(engine.snapshot())) == number + 1
    engine.verify()


def read_everything(folder):
    snapshot = _core.Index.open(str(folder)).snapshot()
    word = Scored(Term("words", "a"), 1)
    for plan in (word, Scored(Run("words", ("a", "b")), 1), Prefix("words", ""), Near("refs", "ab", 2), EVERYTHING):
        for order in ("score", "place"):
            hits = list(snapshot.find(Every((plan,), optional=(word,)), order, 0, None))
    for hit in hits[::5]:
        assert isinstance(hit.head, bytes)
        all_parts(hit)
    snapshot.terms(["refs", "defs"], ["aA"], EVERYTHING, 100)
    snapshot.get("k1")


@pytest.mark.parametrize("is_format_1", [False, True])
def test_damaged_bytes_give_an_error_and_never_a_crash(tmp_path, capfd, is_format_1):
    rng, engine = random.Random(0), format_1(tmp_path) if is_format_1 else EmbeddedEngine(str(tmp_path / "index"))
    if not is_format_1:
        with engine.writer() as writer:
            texts = {}
            change(rng, writer, texts, 600)
            change(rng, writer, texts, 5)
    folder = shutil.copytree(tmp_path / "index/engine", tmp_path / "damaged")
    files, errors = sorted(path for path in folder.iterdir() if path.stat().st_size), 0
    for _ in range(20_000 if IS_LONG else 200):
        sound = (path := rng.choice(files)).read_bytes()
        data = bytearray(sound)
        for _ in range(rng.choice([1, 1, 3, 20])):
            # The tables that say where everything lies are at a file's end.
            at = len(data) - 1 - rng.randrange(min(len(data), rng.choice([200, 600, len(data)])))
            data[at] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        path.write_bytes(data)
        try:
            read_everything(folder)
        except DamagedIndexError:
            errors += 1
        path.write_bytes(sound)
    assert errors > 20
    assert capfd.readouterr().err == ""
