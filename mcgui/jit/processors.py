"""The kinds of processor that the standalone's kernels are compiled for, and which of them a computer can run."""

from typing import NamedTuple


class Processor(NamedTuple):
    """In LLVM's words. Its features are a list such as "+avx2,-avx512f"."""

    name: str
    features: str

    def can_run(self, other: "Processor") -> bool:
        return set(filter(None, other.features.split(","))) <= set(self.features.split(","))


# The levels of the x86-64 psABI. A level's name switches on exactly these features, so all of them must be checked.
_V3 = "+cx16,+sahf,+popcnt,+crc32,+sse3,+ssse3,+sse4.1,+sse4.2,+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_V4 = f"{_V3},+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"
# By the start of LLVM's triple, the fastest first. Every Arm Mac can do what the M1 can.
COMMON = {
    "x86_64": (Processor("x86-64-v4", _V4), Processor("x86-64-v3", _V3)),
    "arm64-apple": (Processor("apple-m1", ""),),
    "aarch64": (Processor("generic", ""),),
}


def common_processors(triple: str, host: Processor) -> list[Processor]:
    """Those whose code the host can run."""
    return [each for start, kinds in COMMON.items() if triple.startswith(start) for each in kinds if host.can_run(each)]
