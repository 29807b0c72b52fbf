"""Marking a class: every student's programs, several at a time, each in a process of its own."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcgui.checking.fairness import built_in_returns, fairness
from mcgui.checking.marking import Marker
from mcgui.checking.results import Check
from mcgui.core.errors import InputError
from mcgui.marking import feedback
from mcgui.marking.check_cache import CheckCache, digest
from mcgui.marking.gradebooks import Gradebook
from mcgui.marking.grades import MarkedFile, Marks, Student
from mcgui.marking.privacy import without_paths
from mcgui.marking.submissions import Submission, SubmittedFile, find_submissions
from mcgui.marking.trees import TreeReader
from mcgui.storage.configs import Source, config_text, load_config
from mcgui.storage.results_folders import locked_folder
from mcgui.students.describing import ProgramFile
from mcgui.students.guests import stop_when
from mcgui.students.programs import ScriptOptions
from mcgui.students.snapshots import Snapshot, is_program_file, temporary_folder
from mcgui.sweeps.scheduler import Progress, worker_count

PathLike = str | os.PathLike[str]
_PROGRESS_SECONDS = 0.1


def mark(
    source: Source | None,
    submissions: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    gradebook: PathLike | None = None,
    jobs: int | None = None,
    *,
    column: str | None = None,
    gradescope: PathLike | None = None,
    changes: Mapping[str, object] | None = None,
    pass_mark: float | None = None,
    timeout: float | None = None,
    values: str | None = None,
    python: PathLike | None = None,
    arguments: Sequence[str] = (),
    overwrite: bool = False,
    progress: Progress | None = None,
    finished: Callable[[Student], object] | None = None,
) -> Marks:
    """Mark a folder or a zip of submissions against an exercise, with a row for each student.

    `out` is a folder for the grades and the feedback. Marking into it again does only what is new. `gradebook` is an
    export of Moodle or Canvas, whose `column` is filled in. `progress` gets the share that is done, and may raise to
    cancel. `finished` gets each student's row as it is ready. The other keywords are as in `check`.
    """
    config = None if source is None else load_config(source, changes)
    marker = Marker(config, pass_mark, timeout, None if config else changes)
    options = ProgramFile.of("any.py", values, python, arguments).options
    workers, show, total = worker_count(jobs), progress or id, marker.exercise.points.total
    named = [submissions] if isinstance(submissions, str | os.PathLike) else submissions
    places = [Path(each).expanduser() for each in named]
    out, gradebook, gradescope = (Path(each).expanduser() if each else None for each in (out, gradebook, gradescope))
    if not places:
        raise InputError("Name the submissions to mark.")
    if gradebook and not out:
        raise InputError("The filled gradebook is written into a results folder. Name one with --out.")
    if column and not gradebook:
        raise InputError("--column is a heading in a gradebook. Name that with --gradebook.")
    titles = [marker.exercise.title, Path(source).stem if isinstance(source, str | os.PathLike) else ""]
    book = Gradebook(gradebook, column, titles) if gradebook else None

    own_files = [each for each in (out, gradebook, gradescope) if each]
    results = [out / name for name in feedback.OUTPUTS] if out else []  # `out` may be a place too.
    work = Path(tempfile.mkdtemp(prefix="class-", dir=temporary_folder()))
    reader = TreeReader(work, own_files + results, lambda: show(0.0))
    handed_in, unowned = find_submissions(places, reader, one_student=bool(gradescope))
    if book:
        book.refuse_other_class(handed_in)
        book.note_lateness(handed_in)
    if gradescope:
        feedback.check_gradescope(gradescope, handed_in)

    is_own_check = not (out or gradescope) and all(map(is_program_file, places))
    marking = _Marking(marker, options, [] if is_own_check else [*places, *own_files])
    with ExitStack() as stack:
        if out:
            folder = stack.enter_context(locked_folder(out))
            asked = config and config_text(config.as_exercise(marker.exercise))
            marking.cache = CheckCache(folder, digest(asked or changes, timeout, options))
            if not overwrite:
                marking.cache.refuse_other_marks(each.label for each in handed_in)
            folder.check_free(feedback.file_names(handed_in, with_gradebook=bool(book)))
        with_fairness = not (gradescope or (is_own_check and len(places) == 1))
        students, remarks = marking.run(handed_in, workers, show, finished or id, with_fairness=with_fairness)
        if unowned:
            remarks.append(f"These seem to be no student's, and were not marked: {', '.join(unowned)}.")
        filled, on_gradebook = book.filled(handed_in, [each.points for each in students], total) if book else (b"", [])
        marks = Marks(students, total, remarks + on_gradebook)
        if marking.cache:
            with folder.publishing() as fresh:
                feedback.write_results(fresh, config, marks, filled)
            marking.cache.finish(each.label for each in handed_in)
    if gradescope:
        feedback.write_gradescope(gradescope, marks)
    return marks


@dataclass
class _Marking:
    """One marking of a class, under way. `private` are the marker's paths, which feedback must not show."""

    marker: Marker
    options: ScriptOptions
    private: list[Path]
    cache: CheckCache | None = None
    _stopping: threading.Event = field(default_factory=threading.Event)

    def run(
        self,
        submissions: Sequence[Submission],
        workers: int,
        progress: Progress,
        finished: Callable[[Student], object],
        *,
        with_fairness: bool,
    ) -> tuple[list[Student], list[str]]:
        """Each student's row, and a remark on the pass mark if `with_fairness`."""
        pool = ThreadPoolExecutor(workers, "mcgui-marking", stop_when, (lambda _: self._stopping.is_set(),))
        try:
            remark = pool.submit(self._fairness if with_fairness else str)
            rows = [pool.submit(self._student, each) for each in submissions]
            waiting: set[Future] = {remark, *rows}
            while waiting:
                done, waiting = wait(waiting, _PROGRESS_SECONDS)
                for each in done - {remark}:
                    finished(each.result())
                progress(1 - len(waiting) / (len(rows) + 1) if len(waiting) < len(rows) else 0.0)
            return [each.result() for each in rows], list(filter(None, [remark.result()]))
        finally:
            self._stopping.set()
            pool.shutdown(cancel_futures=True)

    def _student(self, submission: Submission) -> Student:
        if not submission.programs:
            return Student.without_program(submission, has_pass_mark=self.marker.pass_mark is not None)
        files_digest = digest(submission.label, *_hashes(submission.files)) if self.cache else ""
        checks = ((file, self._check(file, files_digest)) for file in submission.programs)
        files = (MarkedFile(file.name, file.path, replace(check, file=str(file.origin))) for file, check in checks)
        return Student(submission, tuple(files))

    def _check(self, file: SubmittedFile, files_digest: str) -> Check:
        """Check one program, unless the cache has its check. `files_digest` is of all the student's files."""
        inputs = ""
        if self.cache:
            # The snapshot also has the modules that students share.
            with suppress(InputError, OSError, RecursionError, MemoryError):
                inputs = digest(file.name, files_digest, Snapshot(file.path).digest())
            if inputs and isinstance(check := self.cache.get(inputs), Check):
                return check
        self._raise_if_stopping()
        try:
            check = self.marker.check(ProgramFile(str(file.path), self.options))
        except (RecursionError, MemoryError) as error:  # Python's parser gives these for a text that nests too deeply.
            reason = f"Nothing could be marked: reading it gave a {type(error).__name__}."
            check = Check(file.name, "error", reason, review=reason)
        if self.private:
            check = replace(without_paths(check, file.path, self.private), file=file.name)
        if self.cache and inputs:
            self.cache.keep(inputs, check)
        return check

    def _fairness(self) -> str:
        """Sentences on how often the built-in method meets the pass mark."""
        source, mark = self.marker.source, self.marker.pass_mark
        if source is None or mark is None:
            return ""
        if self.cache and isinstance(text := self.cache.get("fairness"), str):
            return text
        text = fairness(source, mark, built_in_returns(source, self._raise_if_stopping, quick=True, jobs=1))
        if self.cache:
            self.cache.keep("fairness", text)
        return text

    def _raise_if_stopping(self, _done: float = 0.0) -> None:
        if self._stopping.is_set():
            raise CancelledError


def _hashes(files: Sequence[SubmittedFile]) -> Iterator[tuple[str, str]]:
    """The name and a hash of each file that can be read."""
    for file in files:
        with suppress(OSError):
            if file.path.is_file():
                with file.path.open("rb") as stream:
                    yield file.name, hashlib.file_digest(stream, "sha256").hexdigest()
