"""Running a notebook or a script for the sake of the functions that it defines.

IPython turns magics and shell lines into calls on a shell. Ours runs the Python in them and does
nothing else, so that a student's ``!pip install`` never touches the lecturer's environment.
"""

import ast
import builtins
import codeop
import re
import shlex
import sys
from collections.abc import Iterator
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from bayesdict.verify.grading.finding import defined_in
from bayesdict.verify.grading.isolation import step
from bayesdict.verify.grading.sources import cells_of, source_of

CELL = "<cell"
# The cell magics that only watch the Python below them.
WATCHERS = "time", "capture", "prun"
PREAMBLE = rf"\A(?:[ \t]*(?:%%(?:{'|'.join(WATCHERS)})\b.*)?\n)+"


def run_notebook(
    path: Path, scope: dict[str, Any], scratch: Path
) -> list[tuple[str, BaseException]]:
    """Run every statement in ``scope``. Return the errors, each with its cell."""
    shell = _Shell(scope, scratch)
    scope["get_ipython"] = lambda: shell
    vars(builtins)["display"] = print
    sys.path.insert(0, str(scratch))
    cells = enumerate(cells_of(path), start=1)
    failures = [
        (f"cell {n}", error) for n, cell in cells for error in shell.run(cell, f"{CELL} {n}>")
    ]
    # A notebook may write its answers to a file, for ``!bayesdict check``, and never import it.
    for file in sorted(scratch.rglob("*.py")):
        if defined_in(source_of(file)) - scope.keys():
            module = _Shell({"__name__": scope["__name__"]}, scratch)
            errors = module.run(source_of(file), str(file))
            failures += [(file.name, error) for error in errors]
            scope |= module.scope | scope
    return failures


def run_script(path: Path, scope: dict[str, Any]) -> list[tuple[str, BaseException]]:
    """Run every statement of a .py file. Return the errors, or raise that of its syntax."""
    statements = ast.parse(source_of(path), path).body
    return [("", error) for error in _run_each(statements, str(path), scope, codeop.Compile())]


def _run_each(
    statements: list[ast.stmt], place: str, scope: dict[str, Any], compiler: Any
) -> Iterator[BaseException]:
    """One statement at a time, so that a failed plot does not cost the function below it."""
    for statement in statements:
        try:
            with step(place):
                exec(compiler(ast.Module([statement], []), place, "exec"), scope)
        except BaseException as error:
            yield error


def _unguarded(statement: ast.stmt) -> list[ast.stmt]:
    """A notebook is the main program, so what it keeps for that case is run."""
    if isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'":
        return statement.body
    return [statement]


class _Shell:
    def __init__(self, scope: dict[str, Any], scratch: Path) -> None:
        self.scope, self.scratch = scope, scratch
        self.compiler = codeop.Compile()  # It remembers a __future__ import.

    def run(self, cell: str, place: str) -> Iterator[BaseException]:
        """Run a cell, and yield its errors."""
        from IPython.core.inputtransformer2 import TransformerManager

        body = re.sub(PREAMBLE, "", cell)
        try:
            # Blank lines stand in for those that are dropped, to keep the numbers of the rest.
            source = "\n" * (cell.count("\n") - body.count("\n"))
            source += TransformerManager().transform_cell(body)
            statements = ast.parse(source, place).body
        except (SyntaxError, ValueError) as error:
            yield error
            return
        if place.startswith(CELL):
            statements = [inner for outer in statements for inner in _unguarded(outer)]
        yield from _run_each(statements, place, self.scope, self.compiler)

    def run_line_magic(self, name: str, line: str) -> Any:
        if name == "time":
            is_a_value = isinstance(ast.parse(line).body[0], ast.Expr)
            return (eval if is_a_value else exec)(line, self.scope)
        if name == "run":
            file = next(word for word in shlex.split(line) if not word.startswith("-"))
            path = Path(file if Path(file).suffix else f"{file}.py")
            path = self.scratch / path if (self.scratch / path).exists() else path
            exec(compile(source_of(path), path, "exec"), self.scope)
        return None

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in WATCHERS:  # As an exported script has them.
            for error in list(self.run(body, f"{CELL} %%{name}>")):
                raise error
        elif name in ("writefile", "file"):
            *options, file = shlex.split(line)
            parts = [part for part in Path(file).parts if part not in (Path(file).anchor, "..")]
            path = self.scratch.joinpath(*parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            sys.path.append(str(path.parent))
            with path.open("a" if options else "w", encoding="utf-8") as out:
                out.write(body)
            invalidate_caches()
        elif re.search(r"^c?p?def ", body, re.MULTILINE):
            raise NotImplementedError(f"a %%{name} cell is not run")

    def system(self, command: str) -> None:
        pass

    def getoutput(self, command: str) -> list[str]:
        return []
