import ast

import pytest

from tests.support import CHECKOUT

CORE = {"contracts", "interop"}
MAY_IMPORT = {
    "contracts": set(),
    "interop": {"contracts"},
    "interop_schemas": CORE,
    "graph": CORE,
    "buildlog": CORE,
    "conformance": CORE,
    "cli": CORE | {"graph", "buildlog", "conformance"},
}
PACKAGES = [
    *(CHECKOUT / "runtime/qortex").iterdir(),
    *(CHECKOUT / "generated/python/qortex").iterdir(),
]


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                parts = ".".join(filter(None, [getattr(node, "module", None), alias.name])).split(
                    "."
                )
                if parts[0] == "qortex":
                    yield parts[1]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_imports_run_one_way(package):
    assert package.is_dir(), "qortex is a namespace package and holds no modules"
    imported = {name for path in package.rglob("*.py") for name in imported_packages(path)}
    assert imported - {package.name} <= MAY_IMPORT[package.name]
