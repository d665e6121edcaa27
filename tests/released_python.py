#!/usr/bin/env python3
"""Fails if a call that a release of the Python package took would be refused today.

Usage: released_python.py RELEASED_PACKAGE TODAYS_PACKAGE. It reads their source, so neither has to be built.
"""

import ast
import sys
from pathlib import Path

Definition = ast.FunctionDef | ast.ClassDef


def public_definitions(package: Path) -> dict[str, Definition]:
    """What `__init__.py` imports from the modules beside it."""
    found = {}
    for statement in ast.parse((package / "__init__.py").read_text()).body:
        if not isinstance(statement, ast.ImportFrom) or statement.module == "_native":
            continue
        names = {alias.name for alias in statement.names}
        for node in ast.parse((package / f"{statement.module}.py").read_text()).body:
            if isinstance(node, Definition) and node.name in names:
                found[node.name] = node
    return found


def keywords_behind(function: ast.FunctionDef, definitions: dict[str, Definition]) -> list[str]:
    """The keys of the class in `**options: Unpack[...]`."""
    rest = function.args.kwarg
    if rest is None or not isinstance(rest.annotation, ast.Subscript):
        return []
    options = definitions[ast.unparse(rest.annotation.slice)]
    return [ast.unparse(field.target) for field in options.body if isinstance(field, ast.AnnAssign)]


def promises_of_function(name: str, function: ast.FunctionDef, definitions: dict[str, Definition]) -> set[str]:
    arguments = function.args
    promises = {f"{name} takes {argument.arg} at {position}" for position, argument in enumerate(arguments.args)}
    keywords = [argument.arg for argument in arguments.args + arguments.kwonlyargs]
    behind = keywords_behind(function, definitions)
    promises |= {f"{name} takes {keyword}=" for keyword in keywords + behind}
    return promises | {name}


def required_by(function: ast.FunctionDef) -> set[str]:
    arguments = function.args
    positional = arguments.args[: len(arguments.args) - len(arguments.defaults)]
    pairs = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return {argument.arg for argument in positional} | {argument.arg for argument, default in pairs if default is None}


def promises_of(definitions: dict[str, Definition]) -> set[str]:
    promises = set()
    for name, node in definitions.items():
        if isinstance(node, ast.FunctionDef):
            promises |= promises_of_function(name, node, definitions)
            continue
        promises |= {name} | {f"{name} is a {ast.unparse(base)}" for base in node.bases}
        for member in node.body:
            if isinstance(member, ast.AnnAssign):
                promises.add(f"{name}.{ast.unparse(member.target)}")
            elif isinstance(member, ast.FunctionDef) and (member.name[0] != "_" or "arrow" in member.name):
                promises |= promises_of_function(f"{name}.{member.name}", member, definitions)
    return promises


def main() -> None:
    released, today = (public_definitions(Path(package)) for package in sys.argv[1:])
    broken = promises_of(released) - promises_of(today)
    for name, old in released.items():
        new = today.get(name)
        if isinstance(old, ast.FunctionDef) and isinstance(new, ast.FunctionDef):
            broken |= {f"{name} needs no {argument}" for argument in required_by(new) - required_by(old)}
    if broken:
        sys.exit("\n".join(["These were true of the released Python package, and are no longer:", *sorted(broken)]))


if __name__ == "__main__":
    main()
