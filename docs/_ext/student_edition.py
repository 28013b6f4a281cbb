"""With ``-t student``, the site has no solutions and no exam.

They leave after the sources are found, and not by ``exclude_patterns``. So the build can start from
a copy of the full edition's doctrees, and need not draw every figure again.
"""

import re

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

SECRET = {"course/solutions", "course/exam"}
MENTIONING = {"book", "course/index", "course/exercises"}
# Their lines in a table of contents, and each paragraph that is only a link to a solution.
MENTIONS = re.compile(
    r"^( +(course/)?(solutions|exam)|:ref:`Solution <solution-\d+>`)$", re.MULTILINE
)


def _leave_out(app: Sphinx, env: BuildEnvironment, to_read: list[str]) -> None:
    for name in SECRET:
        env.found_docs.discard(name)
        app.emit("env-purge-doc", env, name)
        env.clear_doc(name)
    to_read[:] = sorted({*to_read, *MENTIONING} - SECRET)


def _drop_mentions(app: Sphinx, name: str, source: list[str]) -> None:
    if name in MENTIONING:
        source[0] = MENTIONS.sub("", source[0])


def setup(app: Sphinx) -> dict[str, bool]:
    """It does nothing to the full edition."""
    if "student" in app.tags:
        app.connect("env-before-read-docs", _leave_out)
        app.connect("source-read", _drop_mentions)
    return {"parallel_read_safe": True}
