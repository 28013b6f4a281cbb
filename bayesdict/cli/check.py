"""``bayesdict check``: grade someone's own conditionals, or a whole class's."""

import argparse
import json
import os
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from bayesdict import registry
from bayesdict.cli.feedback import check_feedback_folder, write_feedback
from bayesdict.cli.gradebook import check_destination, marks_of, score_of, write_gradebook
from bayesdict.cli.options import add_command, add_json, add_seed, tell, whole_number
from bayesdict.cli.report import as_dict, report

if TYPE_CHECKING:
    from bayesdict.verify import Result
    from bayesdict.verify.grading.finding import Submission
    from bayesdict.verify.grading.keys import Key


def add_parser(commands: Any) -> None:
    """Declare the subcommand."""
    parser = add_command(commands, "check", "grade conditionals, one file or a whole class", run)
    parser.usage = "%(prog)s FILE_OR_FOLDER ... [options]"
    parser.epilog = (
        "Each submission is run with your permissions. The exit code is 0 if nothing fails, else 1."
    )
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="FILE",
        help="a .py file, a notebook, a folder, or a class's zip",
    )
    parser.add_argument(
        "--require",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="grade these functions, and fail any that is absent (default: all that are written)",
    )
    parser.add_argument(
        "--gradebook", type=Path, metavar="CSV", help="write a row of marks for each submission"
    )
    parser.add_argument(
        "--feedback", type=Path, metavar="FOLDER", help="write a report for each submission"
    )
    parser.add_argument("--key", type=Path, metavar="PY", help="mark your own problem, by this key")
    parser.add_argument(
        "--no-reference", action="store_true", help="fail an answer that calls bayesdict's own"
    )
    parser.add_argument(
        "--time-limit",
        type=whole_number(1),
        metavar="SECONDS",
        help="for each statement of a file, and for each call (default: 10)",
    )
    parser.add_argument(
        "--template", action="store_true", help="write a starter FILE, .py or .ipynb, instead"
    )
    parser.add_argument(
        "--model",
        choices=list(registry.CHECKS),
        help="whose template to write, or whose sweep to grade "
        "(default: that of the conditionals beside the sweep, or else jbdc)",
    )
    add_seed(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    """Grade the submissions or write a template, and return the exit code."""
    from bayesdict.verify.grading.finding import NAMES
    from bayesdict.verify.grading.keys import Key

    if arguments.key and (arguments.model or arguments.no_reference):
        raise ValueError("--model and --no-reference are for our own problems, and not for --key.")
    key = Key(arguments.key, arguments.seed) if arguments.key else None
    names = list(key.markers) if key else NAMES
    required = list(dict.fromkeys(arguments.require))
    for name in required:
        if name not in names:
            near = "".join(f" Did you mean {each}?" for each in get_close_matches(name, names, 1))
            raise ValueError(f"--require {name} is no function that --template lists.{near}")
    if arguments.template:
        return _write_template(arguments, required, key)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        submissions = _find(arguments, names, Path(scratch))
        return _mark(arguments, submissions, required or (names if key else []))


def _is_export(path: str) -> bool:
    return path.lower().endswith(".zip") and not os.path.isdir(path)


def _find(arguments: argparse.Namespace, names: list[str], scratch: Path) -> list["Submission"]:
    from bayesdict.verify.grading.exports import unpack
    from bayesdict.verify.grading.finding import find_submissions, submission_at

    if not any(map(_is_export, arguments.paths)):
        key = [arguments.key.resolve()] if arguments.key else None
        found = find_submissions(arguments.paths, names)
        # The key may lie in the class's folder, but is no student.
        return [each for each in found if [file.resolve() for file in each.files] != key] or found
    if len(arguments.paths) > 1:
        raise ValueError("A zip holds a whole class; name it alone.")
    homes = unpack(Path(arguments.paths[0]), scratch)
    return [submission_at(str(home), names)._replace(student=who) for who, home in homes.items()]


def _mark(
    arguments: argparse.Namespace, submissions: list["Submission"], required: list[str]
) -> int:
    from tqdm import tqdm

    from bayesdict.verify.grading import grade_submissions
    from bayesdict.verify.grading.finding import NAMES

    if arguments.gradebook:
        check_destination(arguments.gradebook, submissions)
    if arguments.feedback:
        check_feedback_folder(arguments.feedback)
    first = arguments.paths[0]
    is_class = len(arguments.paths) > 1 or os.path.isdir(first) or _is_export(first)
    options = arguments.seed, required, arguments.no_reference, arguments.time_limit
    key = arguments.key.resolve() if arguments.key else None
    grades = grade_submissions(submissions, *options, arguments.model, key)
    bar = tqdm(grades, total=len(submissions), disable=None if is_class else True, leave=False)
    students = [each.student or each.path for each in submissions]
    results = dict(zip(students, bar, strict=True))
    tried = {each.name for grade in results.values() for each in grade if each.status != "skipped"}
    required = required or [name for name in NAMES if name in tried]
    marks = {student: marks_of(grade, required) for student, grade in results.items()}
    try:
        if len(submissions) > 1 or (is_class and arguments.json):
            return _report_class(results, required, marks, arguments.json)
        return report(results[students[0]], arguments.json)
    finally:  # Even if the report goes to a pipe that closes.
        if arguments.feedback:
            for student, grade in results.items():
                write_feedback(arguments.feedback, student, grade, marks[student])
            tell(f"Wrote a report for each submission in {arguments.feedback}")
        if arguments.gradebook:
            write_gradebook(arguments.gradebook, required, marks)
            tell(f"Wrote {arguments.gradebook}")


def _report_class(
    results: dict[str, list["Result"]],
    required: list[str],
    marks: dict[str, list[int]],
    as_json: bool,
) -> int:
    reports = [
        {"submission": path, "score": score_of(marks[path])} | as_dict(grade)
        for path, grade in results.items()
    ]
    passed = all(each["passed"] for each in reports)
    if as_json:
        print(
            json.dumps({"passed": passed, "required": required, "submissions": reports}, indent=1)
        )
        return 0 if passed else 1
    for path, grade in results.items():
        print(f"{sum(marks[path]):2}/{len(required):<2} {path}")
        for each in grade:
            # What a template leaves unwritten is news only if it costs a mark.
            if each.status != "pass" and (each.name in required or not each or not each.equation):
                hint = f" (likely {each.evidence['hint']})" if "hint" in each.evidence else ""
                print(f"        {each.name}: {each.summary}{hint}")
    mean = sum(map(score_of, marks.values())) / len(marks)
    print(f"\nSubmissions: {len(reports)}. Mean score: {mean:.2f}. Required: {' '.join(required)}")
    return 0 if passed else 1


def _write_template(arguments: argparse.Namespace, required: list[str], key: "Key | None") -> int:
    from bayesdict.verify.grading.sources import is_notebook
    from bayesdict.verify.template import notebook_template, template

    path = Path(arguments.paths[0])
    if len(arguments.paths) > 1 or required or arguments.gradebook:
        raise ValueError("--template writes one file, and takes no --require or --gradebook.")
    if path.exists():
        raise ValueError(f"{path} exists already; choose another name for the template.")
    write = notebook_template if is_notebook(path) else template
    path.write_text(write(key or arguments.model or "jbdc"), encoding="utf-8")
    advice = (
        "It holds no answers." if key else f"Fill in any function, then: bayesdict check {path}"
    )
    print(f"Wrote {path}. {advice}")
    return 0
