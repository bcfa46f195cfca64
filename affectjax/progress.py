"""Messages and progress bars. Both go to stderr, so that stdout holds only results."""

import io
import logging
import sys
from typing import Any

from tqdm.auto import tqdm

log = logging.getLogger("affectjax")


class _AsLogLines(io.StringIO):
    def write(self, text: str) -> int:
        if line := text.strip():
            log.info(line)
        return len(text)


def progress_bar(description: str, unit: str, **options: Any) -> tqdm:
    """A bar on a terminal or in a notebook. Elsewhere, a line in the log every half minute."""
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        pace: dict[str, Any] = {"delay": 1}
    else:
        pace = {"delay": 30, "mininterval": 30, "maxinterval": 60, "file": _AsLogLines()}
        pace |= {"ncols": 0, "position": 0}
    return tqdm(desc=description, unit=unit, leave=False, **pace, **options)
