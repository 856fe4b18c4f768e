"""Holds the source to the layers that docs/architecture.md draws."""

import ast
import graphlib
import re

import pytest

from qortex import interop
from tests.support import CHECKOUT

SOURCE_FOLDERS = ["generated/python", "runtime", "codegen", "conformance", "apps"]
CORE = {"_codec", "_system", "contracts", "interop"}
ENDS = {"_rulebase", "graph", "buildlog"}
PACKAGE_MAY_IMPORT = {
    "contracts": set(),
    "codegen": CORE,
    "_codec": set(),
    "_system": {"_codec"},
    "interop": {"_codec", "_system", "contracts"},
    "interop_schemas": CORE,
    "conformance": CORE,
    "relay": CORE | {"_rulebase"},
    "_rulebase": CORE,
    "graph": CORE | {"_rulebase"},
    "buildlog": ENDS | CORE,
    "agents": CORE | ENDS,
    "hooks": CORE | ENDS | {"agents"},
    "cli": CORE | ENDS | {"agents", "hooks", "codegen", "conformance", "relay"},
}
# A package that loads its names on first use lists them in a stub, which then stands for it.
FILES = {
    path.relative_to(root).with_suffix("").parts: path
    for root in (CHECKOUT / folder / "qortex" for folder in SOURCE_FOLDERS)
    for path in [*root.rglob("*.py"), *root.rglob("*.pyi")]
}


def imports(module, path):
    """Each name that the file takes from this project, such as `("interop", "load_seed")`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            # Only a generated package has relative imports, since it may get any name.
            level = getattr(node, "level", 0)
            assert not level or module[0] == "contracts", f"{path} has a relative import"
            start = ["qortex", *module[:-level]] if level else []
            for alias in node.names:
                dotted = ".".join(filter(None, [*start, getattr(node, "module", None), alias.name]))
                if dotted.startswith("qortex."):
                    yield tuple(dotted.split(".")[1:])


def file_of(name):
    """The file that an import leads to: that of the longest start of its name."""
    starts = (name[:length] for length in range(len(name), 0, -1))
    return next(file for start in starts for file in (start, (*start, "__init__")) if file in FILES)


IMPORTS = [(module, name) for module, path in FILES.items() for name in imports(module, path)]


def test_qortex_is_a_namespace_of_the_known_packages():
    assert {module[0] for module in FILES} <= PACKAGE_MAY_IMPORT.keys()


@pytest.mark.parametrize("package", PACKAGE_MAY_IMPORT)
def test_packages_import_one_way(package):
    imported = {name[0] for module, name in IMPORTS if module[0] == package}
    assert imported - {package} <= PACKAGE_MAY_IMPORT[package]


def test_no_files_import_each_other_in_a_ring():
    needs = {module: set() for module in FILES}
    for module, name in IMPORTS:
        needs[module].add(file_of(name))
    order = graphlib.TopologicalSorter(needs).static_order()  # Its error names the ring.
    assert set(order) == FILES.keys()


def test_only_the_stores_hold_sql():
    sql = re.compile(r"\b(SELECT \S|INSERT INTO|DELETE FROM|UPDATE \w+ SET)|\.execute(many)?\(")
    holders = {module[0] for module, path in FILES.items() if sql.search(path.read_text())}
    assert holders == ENDS | {"relay"}  # The relay keeps a ledger of its own.


def test_other_packages_take_only_public_names_from_the_core():
    breaches = [
        (module, name)
        for module, name in IMPORTS
        if module[0] != "interop" and name[0] == "interop"
        if name[1:] and name[1] not in interop.__all__
    ]
    assert breaches == []


def test_no_package_imports_a_private_module_of_another():
    breaches = [
        (module, name)
        for module, name in IMPORTS
        if module[0] != name[0] and any(part.startswith("_") for part in name[1:])
    ]
    assert breaches == []


def test_only_the_class_buildlog_knows_of_the_graph():
    knowing = {module for module, name in IMPORTS if (module[0], name[0]) == ("buildlog", "graph")}
    assert knowing <= {("buildlog", "api")}
