"""Working out who handed in which files, from the names that Moodle, Canvas or people gave them."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from mcgui.core.errors import InputError
from mcgui.marking.programs import Programs
from mcgui.marking.trees import Entry, TreeReader
from mcgui.storage.files import file_errors
from mcgui.students.snapshots import is_program_file

System = Literal["Moodle", "Canvas", ""]

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z0-9]+(?P<end>_|$)(?P<file>.*)", re.DOTALL)
_CANVAS = re.compile(
    r"(?:(?P<name>.*?[^\W\d_].*?)_)??(?P<late>(?:LATE|late)_)?(?P<id>[1-9]\d*|anon_[A-Za-z0-9]{5})_"
    r"(?:(?P<number>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
# Words for the work, rather than for the person who did it.
_WORK_WORDS = re.compile(
    r"(?<![^\W_])((hw|homework|attempt|try|assignment|exercise|ex|lab|part|task|v|version|untitled)[ _-]?\d{0,2}"
    r"|(my|our)?(agent|solution|starter|main|submission|notebook|code|script|program|test|report|answer|writeup|note"
    r"|plot|figure|image|result|output|doc|util|helper|requirement)s?"
    r"|my|our|src|data|readme|final|old|new|copy|draft|solved|backup|train|run|rl|mcgui|mountain_?car"
    r"|(n[ _-]?step[ _-]?)?sarsa|n[ _-]?step|q[ _-]?learning|lambda)(?![^\W_])",
    re.IGNORECASE,
)
_LECTURERS_ENDINGS = (".toml", ".csv", ".xlsx", ".yml")
_DOCUMENT_ENDINGS = (".pdf", ".doc", ".docx", ".odt", ".txt", ".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


class File(NamedTuple):
    """A file that was handed in."""

    name: str  # Within the student's work.
    origin: Path  # The place that the user named, and then its names below that.
    path: Path  # Where it can be read.
    problem: str = ""


@dataclass
class Submission:
    """All that one student handed in."""

    student: str
    origin: Path
    files: list[File] = field(default_factory=list)
    programs: list[File] = field(default_factory=list)  # The files to mark.
    unmarked: list[File] = field(default_factory=list)  # The others, apart from modules that programs import.
    system: System = ""
    id: str = ""
    late: bool = False
    page: str = ""  # The name under which the system takes a page of feedback back.

    @property
    def label(self) -> str:
        """The student's name, with the ID that tells namesakes apart."""
        return f"{self.student} ({self.id})" if self.id else self.student

    def take_in(self, other: "Submission") -> None:
        """Add more of the same student's work."""
        self.files, self.programs = self.files + other.files, self.programs + other.programs
        self.unmarked, self.late = self.unmarked + other.unmarked, self.late or other.late


class Download(NamedTuple):
    """The students' submissions, and the files that belong to none of them."""

    submissions: list[Submission]
    strays: list[str]


def find_submissions(places: Sequence[Path], reader: TreeReader, *, one_student: bool = False) -> Download:
    """The submissions in some folders, zips and files. A file that is named is always marked."""
    submissions: dict[object, Submission] = {}
    strays, seen = list[str](), set[Path]()
    for place in places:
        if place.resolve() in seen:
            continue
        finder = _Finder(reader.read(place), reader)
        found = list(finder.submissions(one_student=one_student))
        if not (one_student or any(each.programs or each.system for each in found)) and len(places) == 1:
            problems = [f" {file.name}: {file.problem}." for each in found for file in each.files if file.problem]
            raise InputError(f"{place} holds no .py or .ipynb file to mark.{''.join(problems[:1])}")
        for each in sorted(found, key=lambda each: ([part.casefold() for part in each.origin.parts], each.origin)):
            # A student may be in two downloads, such as the first and that of the late ones.
            first = submissions.setdefault(each.label if each.system else len(submissions), each)
            if first is not each:
                first.take_in(each)
        strays += finder.strays
        seen |= {place.resolve(), *(file.path.resolve() for each in found for file in each.programs)}
    return Download(list(submissions.values()), strays)


class _Finder:
    """Divides one place's tree among students."""

    def __init__(self, root: Entry, reader: TreeReader) -> None:
        self._root, self._reader = root, reader
        self.strays: list[str] = []

    @cached_property
    def _programs(self) -> Programs:
        return _programs_in([self._root])

    def submissions(self, *, one_student: bool) -> Iterator[Submission]:
        """With `one_student`, programs that lie side by side are all that student's, whatever their names."""
        root = self._root
        if not root.is_folder:
            if root.path.suffix.lower() in (".rar", ".7z", ".tar", ".gz", ".tgz"):
                raise InputError(f"mcgui opens folders and zips. Unpack {root.path} first.")
            file = File(root.name, root.origin, root.path)
            yield Submission(_stem(root), file.origin, [file], [file])
        elif _MOODLE.fullmatch(root.name) and not any(map(self._has_system, root.children)):
            yield from self._of_system({root})
        elif one_student and not self._has_system(root) and not self._is_group(_inside(root)):
            yield self._submission(_stem(root), [root])
        else:
            yield from self._students_in(root, _stem(root))

    def _students_in(self, folder: Entry, name: str) -> Iterator[Submission]:
        """The students in a folder. `name` is for the case that it is all one student's."""
        name = _stem(folder) if _is_personal(folder) else name
        named = self._named_by_system(folder)
        others = [each for each in folder.children if each not in named and not self._only_helps(each)]
        holders = [each for each in others if self._has_program(each)]
        if len(others) == 1 and others[0].is_folder and not named:
            yield from self._students_in(others[0], name)
            return
        wrappers = [each for each in others if self._has_system(each)]
        if not (named or wrappers):
            people, folders = self._names_among(others), [each for each in holders if each.is_folder]
            is_around_class = len(holders) == 1 and any(
                len(self._names_among(_inside(each).children)) > max(len(people), 1) for each in folders
            )
            if is_around_class or all(self._is_group(_inside(each)) for each in folders):
                wrappers = folders
            if not wrappers and len(people) < 2:
                is_named = len(holders) == 1 and _is_personal(holders[0])
                yield self._submission(_stem(holders[0]) if is_named else name, [folder])
                return
        unused = (each for each in folder.children if not (each in named or self._programs.is_imported(each.path)))
        self.strays += [each.name_within(self._root) for each in unused if self._only_helps(each)]
        yield from self._of_system(named)
        for wrapper in wrappers:
            yield from self._students_in(wrapper, _stem(wrapper))
        if named or wrappers:  # What lies beside a whole class is a student's only if it has a program.
            self.strays += [each.name_within(self._root) for each in others if each not in [*holders, *wrappers]]
            others = [each for each in holders if each not in wrappers]
        yield from self._one_each(others)

    def _one_each(self, entries: list[Entry]) -> Iterator[Submission]:
        """A student for each name. ann.py, ann.ipynb and ann_report.pdf are one student's."""
        names = {_stem(each) for each in entries if self._has_program(each)}
        groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if _stem(entry) in names:
                groups[_stem(entry)].append(entry)
            elif _is_personal(entry) and not entry.name.lower().endswith(_LECTURERS_ENDINGS):
                person = _person(_stem(entry))
                groups[person if person in names else _stem(entry)].append(entry)
            else:
                self.strays.append(entry.name_within(self._root))
        return (self._submission(name, group) for name, group in groups.items())

    def _of_system(self, entries: set[Entry]) -> Iterator[Submission]:
        """A student for each name and ID. Files with the system's prefix are copied under their own names."""
        groups: dict[tuple[str, str], dict[Entry, re.Match[str]]] = defaultdict(dict)
        for entry in sorted(entries, key=lambda each: each.name):
            parts = _MOODLE.fullmatch(entry.name) or _CANVAS.fullmatch(entry.name)
            assert parts
            groups[parts["name"] or parts["id"], parts["id"]][entry] = parts
        for (name, number), group in groups.items():
            system: System = "Moodle" if next(iter(group.values())).re is _MOODLE else "Canvas"
            if system == "Canvas":  # The latest upload is first, and so gets the name that the student's code knows.
                group = dict(sorted(group.items(), key=lambda item: -int(item[1]["number"] or 0)))
            self._restore_names(group)
            found = self._submission(name, list(group), _programs_in(list(group)))
            first = max(group.values(), key=lambda each: is_program_file(each.string))
            prefix = (
                first.string[: first.start("file")]
                if first["file"] is not None
                else first.string[: first.end("id") + 1]
            )
            found.system, found.id = system, number
            found.late = system == "Canvas" and any(each["late"] for each in group.values())
            found.page = f"{prefix}/feedback.html" if system == "Moodle" else f"{prefix}feedback.html"
            yield found

    def _restore_names(self, group: dict[Entry, re.Match[str]]) -> None:
        """Copy one student's loose files into a folder, so that they can import each other."""
        loose = {entry: parts["file"] for entry, parts in group.items() if parts["file"] and not entry.is_folder}
        folder = self._reader.new_folder() if loose else Path()
        for entry, given in loose.items():
            # Canvas adds -1 to a name that the student has uploaded before, but the number may be the student's own.
            original = re.sub(r"(-\d+)+(?=\.\w+$)", "", given) if group[entry].re is _CANVAS else given
            names = [original] if is_program_file(given) else dict.fromkeys([original, given])
            for name in names if not entry.problem else ():
                with file_errors(entry.path, "read"):
                    free = self._reader.free_path(folder, entry.name if (folder / name).exists() else name)
                    entry.path = Path(shutil.copyfile(entry.path, free))

    def _submission(self, student: str, entries: list[Entry], programs: Programs | None = None) -> Submission:
        programs = programs or self._programs
        top = entries[0] if len(entries) == 1 and entries[0].is_folder else entries[0].parent
        files = [
            File(each.name_within(top), each.origin, each.path, each.problem)
            for entry in entries
            for each in entry.files()
        ]
        files.sort(key=lambda each: (each.name.casefold(), each.name))
        chosen = programs.among(each.path for each in files)
        unmarked = [
            each for each in files if each.path not in chosen and not (chosen and programs.is_imported(each.path))
        ]
        marked = [each for each in files if each.path in chosen]
        return Submission(student, entries[0].origin, files, marked, unmarked)

    def _named_by_system(self, folder: Entry) -> set[Entry]:
        """The entries of a folder that Moodle or Canvas named. Canvas's pattern is loose, so most must have it."""
        if moodle := {each for each in folder.children if _MOODLE.fullmatch(each.name)}:
            return moodle
        canvas = {each: parts for each in folder.children if (parts := _CANVAS.fullmatch(each.name))}
        # hw_3_1_agent.py has the pattern but no person, and cs_101_2024_ann.py a number that all its neighbours share.
        people = {each for each, parts in canvas.items() if _person(parts["name"] or "") or "anon_" in parts["id"]}
        is_shared = len(canvas) > 2 and len({parts.group("id", "number") for parts in canvas.values()}) == 1
        has_work = any(is_program_file(each.name) or each.name.lower().endswith(_DOCUMENT_ENDINGS) for each in people)
        return set(canvas) if has_work and not is_shared and 2 * len(canvas) > len(folder.children) else set()

    def _has_system(self, entry: Entry) -> bool:
        return bool(self._named_by_system(entry)) or any(map(self._has_system, entry.children))

    def _has_program(self, entry: Entry) -> bool:
        return bool(self._programs.among(each.path for each in entry.files()))

    def _only_helps(self, entry: Entry) -> bool:
        """Whether an entry is a module or a package for a program beside it."""
        paths = [each.path for each in entry.files()]
        if entry.is_folder:
            return self._programs.is_imported(entry.path) and not self._has_program(entry)
        return any(map(self._programs.is_helper, paths))

    def _is_group(self, folder: Entry) -> bool:
        """Whether a folder holds programs in several people's folders, as that of a tutor's group does."""
        return sum(each.is_folder and _is_personal(each) and self._has_program(each) for each in folder.children) > 1

    def _names_among(self, entries: list[Entry]) -> set[str]:
        """The people for whom entries are named: two for ann.py and bob.pdf, and none for agent.py and report.pdf."""
        holders = [each for each in entries if self._has_program(each)]
        people = {_stem(each) for each in holders if _is_personal(each)}
        if all(map(_is_personal, holders)):
            handed_in = (each for each in entries if each.is_folder or each.name.lower().endswith(_DOCUMENT_ENDINGS))
            unknown = (each for each in handed_in if _is_personal(each) and _person(_stem(each)) not in people)
            people |= {_stem(each) for each in unknown if not self._only_helps(each)}
        return people


def _programs_in(entries: list[Entry]) -> Programs:
    return Programs(file.path for each in entries for file in each.files() if not file.problem)


def _inside(folder: Entry) -> Entry:
    """The innermost of folders that hold nothing but the next."""
    return _inside(folder.children[0]) if [each.is_folder for each in folder.children] == [True] else folder


def _stem(entry: Entry) -> str:
    """An entry's name without endings such as .py.txt or .tar.gz. The dot in ann.lee is no ending."""
    last = r"\.zip" if entry.is_folder else r"(\.py|\.ipynb|\.tar)?\.[A-Za-z0-9]{1,5}"
    return re.sub(rf"(?<=.){last}$", "", entry.name, flags=re.IGNORECASE)


def _person(name: str) -> str:
    """What is left of a name without the words for the work."""
    return _WORK_WORDS.sub("", name).strip(" _-.()")


def _is_personal(entry: Entry) -> bool:
    return bool(_person(_stem(entry)))
