"""What a kernel that is written in LLVM instructions is given. It loads only llvmlite's small, pure Python part."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from llvmlite import ir

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.cgutils import StructProxy
    from numba.core.typing import Signature
    from numba.types import Type

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Call(NamedTuple):
    """One call of a kernel whose instructions are being written: the four values that numba gives an intrinsic."""

    context: "BaseContext"
    builder: ir.IRBuilder
    signature: "Signature"
    arguments: Sequence[ir.Value]

    def converted(self, position: int, to: "Type") -> ir.Value:
        """The argument at a position, converted to another numba type."""
        return self.context.cast(self.builder, self.arguments[position], self.signature.args[position], to)

    def array(self, kind: "Type", value: ir.Value) -> "StructProxy":
        """The fields of an array, such as its `data` and `shape`."""
        return self.context.make_array(kind)(self.context, self.builder, value)


Emitter: TypeAlias = Callable[[Call], ir.Value | None]  # It writes a call's instructions, and returns the result.
