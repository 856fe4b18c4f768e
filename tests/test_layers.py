"""Holds the source to the layers that docs/architecture.md draws."""

import ast

import pytest

from qortex import interop
from tests.support import CHECKOUT

SOURCE_FOLDERS = ["generated/python", "runtime", "codegen", "conformance", "apps"]
CORE = {"_system", "contracts", "interop"}
ENDS = {"_rulebase", "graph", "buildlog"}
PACKAGE_MAY_IMPORT = {
    "contracts": set(),
    "codegen": CORE,
    "_system": set(),
    "interop": {"_system", "contracts"},
    "interop_schemas": CORE,
    "conformance": CORE,
    "relay": CORE,
    "_rulebase": CORE,
    "graph": CORE | {"_rulebase"},
    "buildlog": CORE | {"_rulebase"},
    "agents": CORE | ENDS,
    "hooks": CORE | ENDS | {"agents"},
    "cli": CORE | ENDS | {"agents", "hooks", "codegen", "conformance", "relay"},
}
# The core's modules, from the bottom up. Each imports only those before it.
CORE_LAYERS = [
    *("release", "_errors", "_limits", "_formats", "_plain", "_typed", "_messages", "_schema"),
    *("_contracts", "_detection"),
    *("_proofreading", "_documents", "_config", "_parsing", "_signal_log", "_validation"),
    *("_names", "_spool", "_publishing", "_claims", "_copies", "_subscriber", "_pruning"),
    "_consumer",
    *("_seeds", "_emissions", "_signals", "_consumer_async", "_consumer_api"),
]
FILES = {
    path.relative_to(root).with_suffix("").parts: path
    for root in (CHECKOUT / folder / "qortex" for folder in SOURCE_FOLDERS)
    for path in root.rglob("*.py")
    if "node_modules" not in path.parts
}


def imports(path):
    """Each name that the file takes from this project, such as `("interop", "load_seed")`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                dotted = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                if dotted.startswith("qortex."):
                    yield tuple(dotted.split(".")[1:])


IMPORTS = [(module, name) for module, path in FILES.items() for name in imports(path)]


def test_qortex_is_a_namespace_of_the_known_packages():
    assert {module[0] for module in FILES} <= PACKAGE_MAY_IMPORT.keys()


@pytest.mark.parametrize("package", PACKAGE_MAY_IMPORT)
def test_packages_import_one_way(package):
    imported = {name[0] for module, name in IMPORTS if module[0] == package}
    assert imported - {package} <= PACKAGE_MAY_IMPORT[package]


def test_modules_of_the_core_import_one_way():
    upwards = [
        (module, name)
        for module, name in IMPORTS
        if module[0] == name[0] == "interop"
        if CORE_LAYERS.index(name[1]) > CORE_LAYERS.index(module[1])
    ]
    assert upwards == []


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
