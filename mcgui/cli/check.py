"""Check whether students' agents are a method, and mark a folder of them."""

import argparse
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from mcgui.cli.options import add_source, print_json, print_summary, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("files", nargs="+", metavar="FILE_OR_FOLDER", help="agents, or folders to search for them")
    parser.add_argument("--pass", dest="mark", metavar="RETURN", help="also train each agent, which must return this")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="for each file (default: 30, or 300 with a pass mark)"
    )
    parser.add_argument("--out", metavar="DIR", help="write marks.csv and a page of feedback for each file here")
    parser.add_argument("--overwrite", action="store_true", help="replace other results in that folder")


def run(arguments: argparse.Namespace) -> int:
    from mcgui.checking.marking import Marker
    from mcgui.checking.submissions import find_submissions
    from mcgui.storage.configs import load_config, parse_assignments
    from mcgui.storage.results_folders import claimed

    source = load_config(arguments.source, parse_assignments(arguments.set))
    marker, files = Marker(source, arguments.mark, arguments.timeout), find_submissions(arguments.files)
    with claimed(Path(arguments.out).expanduser()) if arguments.out else nullcontext() as folder:
        if folder:
            from mcgui.checking.feedback import MARKS, page_names, publish

            if not arguments.overwrite:
                folder.check_empty()
            folder.check_free([MARKS, *page_names([str(each) for each in files])])
        with progress_bar("Checking") as progress:
            checks = marker.check_all(files, progress)
        if folder:
            publish(folder, source, checks)
    if arguments.json:
        print_json({"agents": [each.record() for each in checks]})
    else:
        lines = checks[0].details() if len(checks) == 1 else [str(each) for each in checks]
        if len(checks) > 1:
            counts = Counter(each.verdict for each in checks)
            passes = "" if marker.pass_mark is None else f"; {sum(bool(each.passed) for each in checks)} passed"
            lines.append(f"{len(checks)} files: {', '.join(f'{n} {verdict}' for verdict, n in counts.items())}{passes}")
        print_summary(lines, arguments.out)
    return 0 if all(each.is_fine for each in checks) else 1
