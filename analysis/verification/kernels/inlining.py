"""Helpers here take tuples of many arrays, and passing those costs as much as the work."""

from typing import Any, cast

from hyperboard.runtime.kernels import F, helper


def inlined(function: F) -> F:
    """Compile a helper into each kernel that calls it."""
    compiled: Any = helper(function)
    compiled.targetoptions["forceinline"] = True
    return cast(F, compiled)
