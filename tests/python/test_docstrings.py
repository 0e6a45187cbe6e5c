"""Every public name has a docstring that names each of its parameters.

The sources are parsed, since `outcore.torch` cannot be imported without PyTorch.
"""

import ast
import re
from pathlib import Path

import pytest

import outcore

PACKAGE = Path(outcore.__file__).parent


def public_definitions(scope):
    """Of several definitions of a name the last one counts, since overloads come before it."""
    nodes = (node for node in scope.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    return {node.name: node for node in nodes if not node.name.startswith("_")}


def definitions_in(module):
    source = PACKAGE / f"{module.removeprefix('outcore.')}.py"
    return public_definitions(ast.parse(source.read_text(encoding="utf-8")))


def public_names():
    names = {f"torch.{name}": node for name, node in definitions_in("outcore.torch").items()}
    for name in {*outcore.__all__, "open"} - {"__version__"}:
        names[name] = definitions_in(getattr(outcore, name).__module__)[name]
    for name, node in list(names.items()):
        if isinstance(node, ast.ClassDef):
            names |= {f"{name}.{member}": method for member, method in public_definitions(node).items()}
    return names


def parameters_of(node):
    """Those of a class are its fields and the parameters of its `__init__`."""
    if isinstance(node, ast.FunctionDef):
        return {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)} - {"self", "cls"}
    found = set()
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            found |= parameters_of(member)
        elif isinstance(member, ast.AnnAssign) and not member.target.id.startswith("_"):
            found.add(member.target.id)
    return found


def names_in(docstring):
    """A name counts before a colon or in backquotes. Bare words do not, since "a" is in any sentence."""
    entries = re.findall(r"^ *((?:\**\w+, )*\**\w+) ?:", docstring, re.MULTILINE)
    return {*re.findall(r"\w+", " ".join(entries)), *re.findall(r"`\**(\w+)[`(=]", docstring)}


PUBLIC = public_names()


def test_functions_methods_and_properties_are_found():
    assert {"inv", "open", "CholeskyFactor.from_factor", "Matrix.shape", "torch.solve"} <= PUBLIC.keys()


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_docstring_names_every_parameter(name):
    docstring = ast.get_docstring(PUBLIC[name])
    assert docstring, f"outcore.{name} has no docstring"
    missing = parameters_of(PUBLIC[name]) - names_in(docstring)
    assert not missing, f"the docstring of outcore.{name} does not name {sorted(missing)}"
