"""Enforces the package order that docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A layer may import only from itself and from earlier layers.
ENGINE_LAYERS = """
    errors limits text unique settings atomic_write kernels maze environment formats solver
    analysis generators interaction agents targets simulation inspection diagnosis storage warmup
    parallel experiments reproduce gym
"""
APP_BASE_LAYERS = ["app.toolkit", "app.shell", "app.maze_view", "app.runtime"]
# Features may not import one another.
FEATURES = [
    *(
        f"app.{name}"
        for name in ("comparison", "editor", "playback", "overlays", "export", "experiments")
    ),
    *(f"app.{name}" for name in ("manual_play", "help", "tour")),
    *(f"app.inspectors.{path.parent.name}" for path in ROOT.glob("app/inspectors/*/__init__.py")),
]
LAYERS = [
    *(f"engine.{name}" for name in ENGINE_LAYERS.split()),
    "engine",  # the public API
    *APP_BASE_LAYERS,
    "app.inspectors",
    *FEATURES,
    "app.workbench",
    "app.cli",
    "app.__main__",
]
EXEMPT_IMPORTS = {("engine.simulation.simulation", "engine.storage.run_file")}  # Simulation.save
MODULE_PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("engine", "app")
    for path in sorted((ROOT / package).rglob("*.py"))
    if path != ROOT / "app/__init__.py"
}


def get_layer(module):
    layers = (name for name in LAYERS if name != "engine" and f"{module}.".startswith(f"{name}."))
    layer = "engine" if module == "engine" else max(layers, key=len, default=None)
    assert layer, f"Add {module} to LAYERS."
    return layer


def get_package(module):
    return MODULE_PATHS[module].parent.relative_to(ROOT).as_posix()


def find_imports(module):
    """Return the imported project modules, including lazy, nested and TYPE_CHECKING imports."""
    names = set()
    for node in ast.walk(ast.parse(MODULE_PATHS[module].read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name.removeprefix("mazemind.") for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("mazemind."):
            parent = node.module.removeprefix("mazemind.")
            submodules = (f"{parent}.{alias.name}" for alias in node.names)
            names |= {name if name in MODULE_PATHS else parent for name in submodules}
    return {name for name in names & set(MODULE_PATHS) if (module, name) not in EXEMPT_IMPORTS}


@pytest.fixture(scope="module")
def import_edges():
    return [(module, imported) for module in MODULE_PATHS for imported in find_imports(module)]


def test_modules_import_only_earlier_layers(import_edges):
    ranks = {module: LAYERS.index(get_layer(module)) for module in MODULE_PATHS}
    assert [edge for edge in import_edges if ranks[edge[0]] < ranks[edge[1]]] == []


def test_features_do_not_import_each_other(import_edges):
    def crosses_features(edge):
        layers = set(map(get_layer, edge))
        return len(layers) == 2 and layers <= set(FEATURES)

    assert list(filter(crosses_features, import_edges)) == []


def test_subpackages_have_no_import_cycle(import_edges):
    """Imports between a package and its own subpackages are internal to it."""
    sorter = TopologicalSorter()
    for edge in import_edges:
        importer, imported = (Path(get_package(module)) for module in edge)
        is_nested = importer.is_relative_to(imported) or imported.is_relative_to(importer)
        if not is_nested and min(len(importer.parts), len(imported.parts)) > 1:
            sorter.add(importer, imported)
    sorter.prepare()  # raises CycleError


def test_loose_module_count_is_at_most_16():
    assert len([*ROOT.glob("engine/*.py"), *ROOT.glob("app/*.py")]) <= 16


def test_private_numba_modules_are_imported_only_by_hooks():
    sources = {module: path.read_text("utf-8") for module, path in MODULE_PATHS.items()}
    importers = [module for module, source in sources.items() if "from numba.core." in source]
    assert importers == ["engine.kernels.numba_hooks"]
