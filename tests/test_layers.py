"""A module imports only from its own layer and earlier ones, inside functions too."""

import ast
from graphlib import TopologicalSorter

from tests.support.samples import REPOSITORY_ROOT

# `config` follows the packages whose settings it aggregates, and `pipeline` those that its last stages call.
LAYERS = """errors registry option_parsing runtime storage stats corpus embeddings models uses scoring senses
config analysis reporting pipeline evaluation api __init__ cli __main__""".split()  # noqa: SIM905
MODULE_PATHS = {
    ".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (REPOSITORY_ROOT / "semshift").rglob("*.py")
}


def find_imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULE_PATHS else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def get_layer(module):
    return MODULE_PATHS[module].relative_to(REPOSITORY_ROOT / "semshift").parts[0].removesuffix(".py")


IMPORT_GRAPH = {module: set(find_imports(path)) & set(MODULE_PATHS) for module, path in MODULE_PATHS.items()}


def test_layers_match_the_package():
    assert set(map(get_layer, MODULE_PATHS)) == set(LAYERS)


def test_no_module_imports_a_later_layer():
    layer_index = {module: LAYERS.index(get_layer(module)) for module in MODULE_PATHS}
    edges = [(module, imported) for module in IMPORT_GRAPH for imported in IMPORT_GRAPH[module]]
    assert [(module, imported) for module, imported in edges if layer_index[imported] > layer_index[module]] == []


def test_import_graph_is_acyclic():
    assert len(list(TopologicalSorter(IMPORT_GRAPH).static_order())) == len(MODULE_PATHS)
