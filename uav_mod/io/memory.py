"""Recognises running out of memory, which each library reports in its own way."""

import errno
import re

SIGNS = re.compile(
    r"bad_alloc|insufficient memory|out of memory|(failed to|can't|cannot) allocate|can't start new thread"
    r"|failed to map segment",
    re.IGNORECASE,
)


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return True
    cause = error.__cause__ or error.__context__
    return bool(SIGNS.search(str(error))) or (cause is not None and is_out_of_memory(cause))
