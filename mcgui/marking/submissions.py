"""Working out who handed in which files, from Moodle's and Canvas's names, or else from how the folders are nested."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mcgui.core.errors import InputError
from mcgui.marking.programs import ProgramRoles
from mcgui.marking.trees import FileNode, TreeReader
from mcgui.storage.files import file_errors
from mcgui.students.snapshots import is_program_file

System = Literal["Moodle", "Canvas", ""]
_NameParts = dict[FileNode, re.Match[str]]  # The parts of each name that Moodle or Canvas gave.

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z0-9]+(_|$)(?P<file>.*)", re.DOTALL)
_CANVAS = re.compile(
    r"(?:(?P<name>.*?[^\W\d_].*?)_|_)??(?P<late>LATE_|(?<=.)late_)?(?P<id>[1-9]\d*|anon_[A-Za-z0-9]{5})_"
    r"(?:(?P<number>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
_MANY = 5  # So many programs are more likely a class's than one student's.
_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt")
_NOTES_AND_DATA = (".txt", ".md", ".toml", ".yml", ".json", ".csv", ".xlsx")


class SubmittedFile(NamedTuple):
    """A file that a student handed in."""

    name: str  # Within the student's work.
    origin: Path  # As in `FileNode`.
    path: Path  # Where it can be read.
    problem: str = ""  # Why it could not be opened.


@dataclass
class Submission:
    """All that one student handed in."""

    student: str
    origin: Path
    files: list[SubmittedFile] = field(default_factory=list)
    programs: list[SubmittedFile] = field(default_factory=list)  # The files to mark.
    unmarked: list[SubmittedFile] = field(default_factory=list)  # The others, apart from modules that programs import.
    system: System = ""
    id: str = ""
    late: bool = False
    feedback_name: str = ""  # The name under which Moodle or Canvas takes a page of feedback back.

    @property
    def label(self) -> str:
        """The student's name, with the ID that tells namesakes apart."""
        return f"{self.student} ({self.id})" if self.id else self.student

    def add(self, other: "Submission") -> None:
        """Merge in more of the same student's files, as from a second download."""
        self.files += other.files
        self.programs = sorted(self.programs + other.programs)
        self.unmarked += other.unmarked
        self.late |= other.late


class Download(NamedTuple):
    """The students' submissions, and the names of the files that belong to no student."""

    submissions: list[Submission]
    unowned: list[str]


def find_submissions(places: Sequence[Path], reader: TreeReader, *, one_student: bool = False) -> Download:
    """The submissions in some folders, zips and files. With `one_student`, only a system's names can divide them."""
    roots = [reader.read(each) for each in {place.resolve(): place for place in places}.values()]
    finder = _Finder(roots, reader)
    found = list(finder.submissions(one_student=one_student))
    if not (one_student or any(each.programs or each.system for each in found)):
        if places[0].suffix.lower() in _ARCHIVES:
            raise InputError(f"mcgui opens folders and zips. Unpack {places[0]} first.")
        problems = (f" {file.name}: {file.problem}." for each in found for file in each.files if file.problem)
        raise InputError(f"{places[0]} holds no .py or .ipynb file to mark.{next(problems, '')}")

    submissions: dict[str | int, Submission] = {}
    seen = set[Path]()
    for each in found:
        origins = {file.origin.absolute() for file in each.programs}
        if origins and origins <= seen:  # The user named both a folder and something in it.
            continue
        seen |= origins
        # A student may be in two downloads, such as the first and that of the late ones.
        first = submissions.setdefault(each.label if each.system else len(submissions), each)
        if first is not each:
            first.add(each)
    labels = Counter(each.label for each in submissions.values())
    for each in submissions.values():
        if labels[each.label] > 1:
            each.id = each.origin.absolute().parent.name
    return Download(list(submissions.values()), finder.unowned)


class _Finder:
    """Divides the files of the places that the user named among students. In doubt, it makes more students."""

    def __init__(self, roots: list[FileNode], reader: TreeReader) -> None:
        self._roots, self._reader, self._roles = roots, reader, _roles_in(roots)
        self.unowned: list[str] = []

    def submissions(self, *, one_student: bool) -> Iterator[Submission]:
        """Every student's submission, in the order of the places and then of the files' names."""
        roots = self._roots
        if one_student and not any(map(_holds_named_class, roots)):
            yield self._submission(_stem(roots[0]), roots, self._roles)
            return
        # A shell's * may have named the students' own files. One file alone is the user's, and keeps its neighbours.
        named = _named_by_system(root for root in roots if not _holds_named_class(root))
        if len(roots) == 1 and not _MOODLE.fullmatch(roots[0].name):
            named = {}
        yield from self._one_per_id(named)
        for root in (each for each in roots if each not in named):
            if root.is_folder:
                yield from sorted(self._students_in(root), key=lambda each: [*map(str.casefold, each.origin.parts)])
            elif root.path.suffix.lower() in _ARCHIVES + _DOCUMENTS:
                yield from self._one_per_name([root])
            else:  # A file that the user named is marked, whatever it looks like.
                file = SubmittedFile(root.name, root.origin, root.path)
                yield Submission(_stem(root), root.origin, [file], [file])

    def _students_in(self, folder: FileNode) -> Iterator[Submission]:
        """The students in a folder that holds a class, or a part of one."""
        named = _named_by_system(folder.children)
        rest = [each for each in folder.children if each not in named and not self._is_shared_module(each)]
        classes = [each for each in rest if _holds_named_class(each)]
        if named or classes:  # What lies beside a download is a student's only if it has a program.
            work = [each for each in rest if each in classes or self._has_program(each)]
        else:
            work = [each for each in rest if self._may_be_work(each)]
            classes = self._folders_around_students(work)
        self.unowned += [str(each.origin) for each in rest if each not in work]
        yield from self._one_per_id(named)
        yield from self._one_per_name(each for each in work if each not in classes)
        for each in classes:
            yield from self._students_in(each)

    def _folders_around_students(self, entries: list[FileNode]) -> list[FileNode]:
        """Those of a folder's entries that hold students, rather than one student's files."""
        if len(entries) == 1:
            inside = [each for each in entries[0].children if self._may_be_work(each)]
            is_around = len(set(map(_stem, inside))) > 1 or any(each.is_folder for each in inside)
            return entries if is_around or _named_by_system(inside) else []
        folders = [each for each in entries if each.is_folder and self._has_program(each)]
        contents = [list(filter(self._has_program, _innermost(each).children)) for each in folders]
        # Tutors' groups each hold several folders. So may students', but with the same names, such as part1 and part2.
        subfolders = [{each.name for each in inside if each.is_folder} for inside in contents]
        sizes = list(map(len, subfolders))
        if sizes and min(sizes) > 1 and len(set[str]().union(*subfolders)) > max(sizes):
            return folders
        # Otherwise a folder holds the class if it has more programs than there could be students beside it.
        beside = sum(each.is_folder or self._has_program(each) for each in entries)
        least = max(beside + 1, len(entries), _MANY if len(folders) > 1 else 0)
        return [each for each, inside in zip(folders, contents, strict=True) if len(set(map(_stem, inside))) >= least]

    def _one_per_name(self, entries: Iterable[FileNode]) -> Iterator[Submission]:
        """A student for each name without its ending, so that ann.py and ann.pdf are one student's."""
        groups: dict[str, list[FileNode]] = defaultdict(list)
        for entry in entries:
            groups[_stem(entry)].append(entry)
        return (self._submission(name, group, self._roles) for name, group in groups.items())

    def _one_per_id(self, named: _NameParts) -> Iterator[Submission]:
        """A student for each name and ID that Moodle or Canvas gave."""
        groups: dict[tuple[str, str], _NameParts] = defaultdict(dict)
        # Canvas's latest upload is first, and so gets the name that the student's code imports.
        for entry in sorted(named, key=lambda each: (-int(named[each].groupdict().get("number") or 0), each.name)):
            groups[named[entry]["name"] or named[entry]["id"], named[entry]["id"]][entry] = named[entry]
        for (name, student_id), group in sorted(groups.items()):
            self._restore_names(group)
            found = self._submission(name, list(group), _roles_in(group, self._roles))
            parts = max(group.values(), key=lambda each: is_program_file(each.string))
            prefix = parts.string[: parts.end("id") + 1 if parts["file"] is None else parts.start("file")]
            found.system, found.id = "Moodle" if parts.re is _MOODLE else "Canvas", student_id
            found.late = any(each.groupdict().get("late") for each in group.values())
            found.feedback_name = f"{prefix}/feedback.html" if found.system == "Moodle" else f"{prefix}feedback.html"
            yield found

    def _restore_names(self, group: _NameParts) -> None:
        """Copy one student's loose files into a folder without the system's prefix, so that they import each other."""
        folder = self._reader.new_folder()
        for entry, parts in group.items():
            if entry.is_folder or entry.problem or not (given := parts["file"]):
                continue
            # Canvas adds -1 to a name that the student has uploaded before, but the number may be the student's own.
            original = re.sub(r"(-\d+)+(?=\.\w+$)", "", given) if parts.re is _CANVAS else given
            for name in [original] if is_program_file(given) else dict.fromkeys([original, given]):
                with file_errors(entry.path, "read"):
                    free = self._reader.free_path(folder, entry.name if (folder / name).exists() else name)
                    entry.path = Path(shutil.copyfile(entry.path, free))

    def _submission(self, student: str, entries: list[FileNode], roles: ProgramRoles) -> Submission:
        top = entries[0] if len(entries) == 1 and entries[0].is_folder else entries[0].parent
        own = (each for entry in entries for each in entry.files())
        files = [SubmittedFile(each.name_within(top), each.origin, each.path, each.problem) for each in own]
        files.sort(key=lambda each: (each.name.casefold(), each.name))
        chosen = roles.to_mark(each.path for each in files)
        marked = [each for each in files if each.path in chosen]
        unmarked = [each for each in files if each not in marked and not (marked and roles.is_imported(each.path))]
        return Submission(student, entries[0].origin, files, marked, unmarked)

    def _has_program(self, entry: FileNode) -> bool:
        return bool(self._roles.to_mark(each.path for each in entry.files()))

    def _is_shared_module(self, entry: FileNode) -> bool:
        """Whether an entry is only a module or a package that a program beside it imports."""
        return self._roles.is_imported(entry.path) and not self._has_program(entry)

    def _may_be_work(self, entry: FileNode) -> bool:
        """Whether a file or folder may be a student's submission, and is not a helper module or a note without code."""
        name = Path(entry.name)
        if entry.is_folder or name.suffix.lower() not in _NOTES_AND_DATA or is_program_file(name.stem):
            return not (self._is_shared_module(entry) or self._roles.is_helper(entry.path))
        if entry.path.is_file():  # Opening a pipe would wait for ever.
            with suppress(OSError), entry.path.open("rb") as file:
                return b"def " in file.read(2**16)
        return False


def _named_by_system(entries: Iterable[FileNode]) -> _NameParts:
    """The entries of one folder whose names have Moodle's or Canvas's pattern."""
    entries = list(entries)
    if moodle := {each: parts for each in entries if (parts := _MOODLE.fullmatch(each.name))}:
        return moodle
    canvas = {each: parts for each in entries if (parts := _CANVAS.fullmatch(each.name))}
    ids, numbers = ({parts[key] for parts in canvas.values()} for key in ("id", "number"))
    # Canvas's pattern is loose. It also fits 2024_10_ann.py, plot_1_2_a.png and a class of cs_101_24_NAME.py.
    has_person = any(parts["name"] or not parts["id"].isdigit() for parts in canvas.values())
    with_code = sum(any(is_program_file(file.name) for file in each.files()) for each in canvas)
    is_course_code = len(ids) == 1 and (len(numbers) < len(canvas) or with_code >= _MANY)
    return canvas if has_person and with_code and not is_course_code and 2 * len(canvas) > len(entries) else {}


def _holds_named_class(folder: FileNode) -> bool:
    """Whether a folder holds a download from Moodle or Canvas. One student's hw_3_1_agent.py is not Canvas's."""
    named = _named_by_system(folder.children).values()
    is_class = any(each.re is _MOODLE for each in named) or len({each["name"] or each["id"] for each in named}) > 1
    return is_class or any(map(_holds_named_class, folder.children))


def _roles_in(entries: Iterable[FileNode], earlier: ProgramRoles | None = None) -> ProgramRoles:
    return ProgramRoles((file.path for each in entries for file in each.files() if not file.problem), earlier)


def _innermost(folder: FileNode) -> FileNode:
    """The innermost of folders that hold nothing but the next."""
    return _innermost(folder.children[0]) if [each.is_folder for each in folder.children] == [True] else folder


def _stem(entry: FileNode) -> str:
    """An entry's name without endings such as .py.txt or .tar.gz. The dot in ann.lee is no ending."""
    last = r"\.zip" if entry.is_folder else r"(\.py|\.ipynb|\.tar)?\.[A-Za-z0-9]{1,5}"
    return re.sub(rf"(?<=.){last}$", "", entry.name, flags=re.IGNORECASE)
