"""Call, the argument of functions that emit LLVM instructions. It imports only llvmlite's small, pure Python part."""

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
    """The four values that numba passes to an intrinsic's code generator: context, builder, signature and arguments."""

    context: "BaseContext"
    builder: ir.IRBuilder
    signature: "Signature"
    arguments: Sequence[ir.Value]

    def converted(self, position: int, to: "Type") -> ir.Value:
        """The argument at a position, converted to another numba type."""
        return self.context.cast(self.builder, self.arguments[position], self.signature.args[position], to)

    def array(self, kind: "Type", value: ir.Value) -> "StructProxy":
        """numba's struct for an array argument, with fields such as `data` and `shape`."""
        return self.context.make_array(kind)(self.context, self.builder, value)


Emitter: TypeAlias = Callable[[Call], ir.Value | None]  # It writes a call's instructions, and returns the result.
