"""Working out who handed in which files, from the names that Moodle, Canvas or people gave them."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
    r"(?:(?P<name>.*?)_)??(?P<late>(?:LATE|late)_)?(?<![^_])(?P<id>\d+|anon_[A-Za-z0-9]{5})_"
    r"(?:(?P<number>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
# Words for the work, rather than for the person who did it.
_WORK_WORDS = re.compile(
    r"(?<![^\W_])((hw|homework|assignment|exercise|ex|lab|part|task|v|version|untitled)[ _-]?\d{0,2}"
    r"|(my|our)?(agent|solution|starter|main|submission|notebook|code|script|program|test|report|answer|writeup|note"
    r"|plot|figure|image|result|output|doc|util|helper|requirement)s?"
    r"|my|our|src|data|readme|final|old|new|copy|draft|solved|backup|train|run|rl|mcgui|mountain_?car)(?![^\W_])",
    re.IGNORECASE,
)
_LECTURERS_ENDINGS = (".toml", ".csv", ".xlsx", ".yml")
_DOCUMENT_ENDINGS = (".pdf", ".doc", ".docx", ".odt", ".txt", ".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


class File(NamedTuple):
    """A file that was handed in."""

    name: str  # Within the student's work.
    origin: str  # The place that the user named, and then its names below that.
    path: Path  # Where it can be read.
    problem: str = ""


@dataclass
class Submission:
    """All that one student handed in."""

    student: str
    origin: str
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


class Download(NamedTuple):
    """The students' submissions, and the files that belong to none of them."""

    submissions: list[Submission]
    strays: list[str]


def find_submissions(places: Sequence[Path], reader: TreeReader, *, one_student: bool = False) -> Download:
    """The submissions in some folders, zips and files, in order of name. A file that is named is always marked."""
    submissions, strays = list[Submission](), list[str]()
    for place in {each.resolve(): each for each in reversed(places)}.values():
        finder = _Finder(place, reader.read(place), reader)
        found = list(finder.submissions(one_student=one_student))
        if not (one_student or any(each.programs or each.system for each in found)) and len(places) == 1:
            problems = [f" {file.name}: {file.problem}." for each in found for file in each.files if file.problem]
            raise InputError(f"{place} holds no .py or .ipynb file to mark.{''.join(problems[:1])}")
        submissions, strays = submissions + found, strays + finder.strays
    return Download(sorted(submissions, key=lambda each: (each.student.casefold(), each.id, each.origin)), strays)


class _Finder:
    """Divides one place's tree among students."""

    def __init__(self, place: Path, root: Entry, reader: TreeReader) -> None:
        self._place, self._root, self._reader = place, root, reader
        self._programs = Programs(each.path for each in root.files())
        self.strays: list[str] = []

    def submissions(self, *, one_student: bool) -> Iterator[Submission]:
        """With `one_student`, programs that lie side by side are all that student's, whatever their names."""
        root = self._root
        if not root.is_folder:
            if root.path.suffix.lower() in (".rar", ".7z", ".tar", ".gz", ".tgz"):
                raise InputError(f"mcgui opens folders and zips. Unpack {self._place} first.")
            file = File(root.name, str(self._place), root.path)
            yield Submission(_stem(root), file.origin, [file], [file])
        elif _MOODLE.fullmatch(root.name) and not any(map(self._has_system, root.children)):
            yield from self._of_system([root])
        elif one_student and not self._has_system(root) and sum(each.is_folder for each in self._people(root)) < 2:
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
            folders = [each for each in holders if each.is_folder]
            if len(folders) == 1 and len(self._people(_inside(folders[0]))) > 1 and len(holders) == 1:
                wrappers = folders  # A folder around the class, beside other things.
            elif folders and all(map(self._is_group, folders)):
                wrappers = folders
        if not (named or wrappers or self._is_class(holders, others)):
            alone = [_stem(each) for each in holders if _is_personal(each)]
            yield self._submission(alone[0] if alone and len(holders) == 1 else name, [folder])
            return
        yield from self._of_system(named)
        for wrapper in wrappers:
            yield from self._students_in(wrapper, _stem(wrapper))
        yield from self._one_each([each for each in others if each not in wrappers])

    def _one_each(self, entries: list[Entry]) -> Iterator[Submission]:
        """A student for each name. ann.py, ann.ipynb and ann_report.pdf are one student's."""
        names = {_stem(each) for each in entries if self._has_program(each)}
        groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if _stem(entry) in names:
                groups[_stem(entry)].append(entry)
            elif _is_personal(entry) and not entry.name.lower().endswith(_LECTURERS_ENDINGS):
                groups[_person(entry) if _person(entry) in names else _stem(entry)].append(entry)
            else:
                self.strays.append(entry.name_within(self._root))
        return (self._submission(name, group) for name, group in groups.items())

    def _of_system(self, entries: list[Entry]) -> Iterator[Submission]:
        """A student for each name and ID. Files with the system's prefix are copied under their own names."""
        groups: dict[tuple[str, str], dict[Entry, re.Match[str]]] = defaultdict(dict)
        for entry in entries:
            parts = _MOODLE.fullmatch(entry.name) or _CANVAS.fullmatch(entry.name)
            assert parts
            groups[parts["name"] or parts["id"], parts["id"]][entry] = parts
        for (name, number), group in groups.items():
            system: System = "Moodle" if next(iter(group.values())).re is _MOODLE else "Canvas"
            if system == "Canvas":  # The latest upload is first, and so gets the name that the student's code knows.
                group = dict(sorted(group.items(), key=lambda item: -int(item[1]["number"] or 0)))
            self._restore_names(group)
            found = self._submission(name, list(group), Programs(f.path for each in group for f in each.files()))
            first = min(group.values(), key=lambda each: "_assignsubmission_file" not in each.string)
            prefix = first.string[: first.start("file")] if first["file"] is not None else first.string[:-9]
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
            File(each.name_within(top), self._origin(each), each.path, each.problem)
            for entry in entries
            for each in entry.files()
        ]
        files.sort(key=lambda each: (each.name.casefold(), each.name))
        chosen = programs.among(each.path for each in files)
        unmarked = [
            each for each in files if each.path not in chosen and not (chosen and programs.is_imported(each.path))
        ]
        marked = [each for each in files if each.path in chosen]
        return Submission(student, self._origin(entries[0]), files, marked, unmarked)

    def _origin(self, entry: Entry) -> str:
        return str(self._place if entry is self._root else f"{self._place}/{entry.name_within(self._root)}")

    def _named_by_system(self, folder: Entry) -> list[Entry]:
        """The entries of a folder that Moodle or Canvas named. Canvas's pattern is loose, so most must have it."""
        if moodle := [each for each in folder.children if _MOODLE.fullmatch(each.name)]:
            return moodle
        canvas = [each for each in folder.children if _CANVAS.fullmatch(each.name) and "." in each.name]
        has_work = any(is_program_file(each.name) or each.name.lower().endswith(_DOCUMENT_ENDINGS) for each in canvas)
        return canvas if has_work and 2 * len(canvas) > len(folder.children) else []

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

    def _people(self, folder: Entry) -> list[Entry]:
        """One entry for each person's name under which a folder has a program."""
        people = {_stem(each): each for each in folder.children if _is_personal(each) and self._has_program(each)}
        return list(people.values())

    def _is_group(self, folder: Entry) -> bool:
        """Whether a folder holds several students' folders, as that of a tutor's group does."""
        return sum(each.is_folder for each in self._people(_inside(folder))) > 1

    def _is_class(self, holders: list[Entry], entries: list[Entry]) -> bool:
        """Whether entries are named for several people, as ann.py and bob.pdf are, and not agent.py and report.pdf."""
        people = {_stem(each) for each in holders if _is_personal(each)}
        if all(map(_is_personal, holders)):
            handed_in = (each for each in entries if each.is_folder or each.name.lower().endswith(_DOCUMENT_ENDINGS))
            people |= {_stem(each) for each in handed_in if _is_personal(each) and _person(each) not in people}
        return len(people) > 1


def _inside(folder: Entry) -> Entry:
    """The innermost of folders that hold nothing but the next."""
    return _inside(folder.children[0]) if [each.is_folder for each in folder.children] == [True] else folder


def _stem(entry: Entry) -> str:
    """An entry's name without endings such as .py.txt or .tar.gz. The dot in ann.lee is no ending."""
    last = r"\.zip" if entry.is_folder else r"(\.py|\.ipynb|\.tar)?\.[A-Za-z0-9]{1,5}"
    return re.sub(rf"(?<=.){last}$", "", entry.name, flags=re.IGNORECASE)


def _person(entry: Entry) -> str:
    """What is left of an entry's name without the words for the work."""
    return _WORK_WORDS.sub("", _stem(entry)).strip(" _-.()")


def _is_personal(entry: Entry) -> bool:
    return bool(_person(entry))
