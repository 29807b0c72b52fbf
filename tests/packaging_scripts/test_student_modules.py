from importlib.util import find_spec

from student_modules import STUDENT_MODULES


def test_every_module_for_students_exists():
    assert [name for name in STUDENT_MODULES if not find_spec(name)] == []
