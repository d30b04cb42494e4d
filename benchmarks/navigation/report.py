"""Prints the scores, and the misses behind them."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from benchmarks.navigation.scoring import DefinitionTrial, ReferenceTrial, position_of
from benchmarks.navigation.truth import EXTERNAL, INTERNAL, Position, Sources, Truth

_PLACES_SHOWN = 3
_LINE_CHARACTERS = 140

_DEFINITION_ROWS: dict[str, Callable[[DefinitionTrial], bool]] = {
    "First definition right": lambda trial: trial.is_right,
    "One best answer, and it is wrong": lambda trial: trial.best == 1 and not trial.is_right,
    "Right, but tied with others": lambda trial: trial.best > 1 and trial.is_right,
    "Right, but not sure": lambda trial: trial.best == 0 and trial.is_right,
    "Taken for external": lambda trial: trial.is_external,
    "No location": lambda trial: not trial.got,
}
_REFERENCE_ROWS: dict[str, Callable[[ReferenceTrial], float | None]] = {
    "Precision, without basis `name`": lambda trial: trial.sure.precision,
    "Recall, without basis `name`": lambda trial: trial.sure.recall,
    "Precision, all listed": lambda trial: trial.listed.precision,
    "Recall, all listed": lambda trial: trial.listed.recall,
}


def print_scores(definitions: list[DefinitionTrial], references: list[ReferenceTrial], symbols: int) -> None:
    _print_row("", ["all", "not local", *INTERNAL])
    internal = [trial for trial in definitions if trial.use.category != EXTERNAL]
    _print_rows("Uses", _DEFINITION_ROWS, _columns(internal))
    _print_rows("Symbols (a mean for each)", _REFERENCE_ROWS, _columns(references, symbols))
    if external := [trial for trial in definitions if trial.use.category == EXTERNAL]:
        claimed, known = _mean(trial.best > 0 for trial in external), _mean(trial.is_external for trial in external)
        print(f"Of {len(external)} external names: {claimed} claimed for the tree, {known} said to be external")
    for question, trials in (("a definition", definitions), ("a symbol's references", references)):
        if times := sorted(trial.cpu_s * 1000 for trial in trials):
            median, slow = times[len(times) // 2], times[len(times) * 95 // 100]
            print(f"CPU time for {question}: median {median:.1f} ms, 95th percentile {slow:.1f} ms")
    if refused := sum(trial.error is not None for trial in (*definitions, *references)):
        print(f"Questions refused with an error, and counted as unanswered: {refused}")


def _columns(trials: Sequence, fair: int | None = None) -> list[Sequence]:
    """Only the first `fair` trials are drawn fairly from the categories."""
    categories = [[trial for trial in trials if trial.use.category == category] for category in INTERNAL]
    return [trials[:fair], [trial for trial in trials if trial.use.category != "local"][:fair], *categories]


def _print_rows(heading: str, rows: dict[str, Callable], groups: list[Sequence]) -> None:
    if any(groups):
        _print_row(heading, (str(len(group)) for group in groups))
        for label, measure in rows.items():
            _print_row(f"  {label}", (_mean(map(measure, group)) for group in groups))


def _print_row(label: str, cells: Iterable[str]) -> None:
    print(f"{label:36}" + "".join(f"{cell:>10}" for cell in cells))


def _mean(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{fmean(known):.1%}" if known else "-"


class Misses:
    """Prints up to `limit` misses of each sort."""

    def __init__(self, truth: Truth, sources: Sources, limit: int) -> None:
        self._truth = truth
        self._sources = sources
        self._limit = limit

    def of_definitions(self, trials: list[DefinitionTrial]) -> None:
        sorts: dict[str, list[DefinitionTrial]] = {"WRONG": [], "CLAIMED": [], "MISSED": [], "UNSURE": []}
        for trial in trials:
            if trial.use.category == EXTERNAL:
                if not trial.is_right:
                    sorts["CLAIMED"].append(trial)
            elif not trial.is_right:
                sorts["WRONG" if trial.best == 1 else "MISSED"].append(trial)
            elif trial.best == 0:
                sorts["UNSURE"].append(trial)
        for sort, misses in sorts.items():
            for trial in misses[: self._limit]:
                said = trial.error or f"best={trial.best}" + (", said to be external" if trial.is_external else "")
                print(f"{sort} {trial.use.category} `{trial.use.name}` ({said})")
                self._print_places("at", [trial.use.position])
                self._print_places("wanted", [wanted.position for wanted in self._truth.declarations(trial.use)])
                self._print_places("got", [position_of(got) for got in trial.got[: max(trial.best, 1)]])

    def of_references(self, trials: list[ReferenceTrial]) -> None:
        misses = [trial for trial in trials if trial.sure.wrong or trial.sure.missed]
        misses.sort(key=lambda trial: (trial.sure.precision or 0) + trial.sure.recall)
        for trial in misses[: self._limit]:
            sure, unlisted = trial.sure, set(trial.listed.missed)
            said = trial.error or f"{sure.right} right, {len(sure.wrong)} wrong, {len(sure.missed)} missed"
            print(f"REFERENCES {trial.use.category} `{trial.use.name}` ({said})")
            self._print_places("at", [trial.use.position])
            self._print_places("wrong", sure.wrong)
            self._print_places("missed", trial.listed.missed)
            self._print_places("by name", [position for position in sure.missed if position not in unlisted])

    def _print_places(self, label: str, positions: list[Position]) -> None:
        for path, line, column in positions[:_PLACES_SHOWN]:
            print(f"  {label:8}{path}:{line}:{column}: {self._sources.line(path, line).strip()[:_LINE_CHARACTERS]}")
        if len(positions) > _PLACES_SHOWN:
            print(f"  {label:8}and {len(positions) - _PLACES_SHOWN} more")
