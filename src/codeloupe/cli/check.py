"""`codeloupe check`."""

import signal

from codeloupe.cli.arguments import Parser, count
from codeloupe.cli.progress import print_summary, progress_bar, say_waiting
from codeloupe.cli.terminal import visible, warn
from codeloupe.errors import DamagedIndexError
from codeloupe.indexing.checking import check_index, repair_index
from codeloupe.indexing.update import Updater
from codeloupe.store.handle import Handle
from codeloupe.text.quantities import counted


def parser() -> Parser:
    parser = Parser("check")
    parser.add_argument("--repair", action="store_true", help="read what is damaged again from its source")
    parser.add_argument("--workers", metavar="N", type=count, help="processes that read files (default: one a core)")
    return parser


def main(argv: list[str]) -> int:
    args = parser().read(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    engine = Handle(args.index).engine
    with progress_bar() as show:
        findings = check_index(engine, show)
    if findings.is_sound:
        print(visible(f"The index in {engine.location} is sound: {counted(findings.files, 'file')} checked."))
        return 0
    by_project = (f"in the project {name}, {damage}" for name, damage in findings.damaged_projects.items())
    error = DamagedIndexError(findings.damage or "; ".join(by_project), engine.location)
    if not args.repair:
        raise error
    warn(f"{error.message}; rebuilding it")
    with progress_bar() as show:
        updater = Updater(engine, workers=args.workers, wait_s=float("inf"), on_progress=show, on_wait=say_waiting)
        result = repair_index(engine, findings, updater, warn)
    print_summary(result, engine.size_bytes())
    return 2 if any(project.error for project in result.projects) else 0
