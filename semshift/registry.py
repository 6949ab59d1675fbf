"""Resolves the names and dotted paths in settings to components: the replaceable classes and functions of a job.

Other code never compares a component's name. It reads the capabilities that the component declares: class attributes,
or a dataclass that `declare_capabilities` attaches to a function.

Settings can come from someone else's stored run, so resolving a path never imports third-party code. Only
`import_component` does, for the options that the user has just given.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pkgutil import iter_modules, resolve_name
from typing import Any
from uuid import uuid4

from semshift.errors import SemshiftError, require

_TRUSTED_MODULE_PREFIXES = ("semshift.", "pytorch_lightning.callbacks.")
# The user's components that are not in their module's namespace, such as a class defined in a function, by path.
_local_components: dict[str, Any] = {}


@dataclass
class Registry:
    """The components of one kind.

    Attributes:
        option: The option that selects a component.
        list_built_ins: Returns each built-in component, or its dotted path, by name. A path is imported on first use.
        base_class_path: The class that the components extend. None if they are functions.
    """

    option: str
    list_built_ins: Callable[[], Mapping[str, Any]]
    base_class_path: str | None = None

    @cached_property
    def built_ins(self) -> Mapping[str, Any]:
        """Each built-in component, or its dotted path, by name."""
        return self.list_built_ins()

    def validate_name(self, name: str) -> None:
        """Raise `SemshiftError` unless `name` is built in or is a dotted path. Import nothing."""
        path_form = "MODULE.CLASS" if self.base_class_path else "MODULE.FUNCTION"
        require(
            name in self.built_ins or "." in name,
            f"{self.option}={name} is not one of: {', '.join(self.built_ins)}, or {path_form}.",
        )

    def is_built_in(self, name: str) -> bool:
        """Return whether `name` is a built-in name, as opposed to a dotted path."""
        return name in self.built_ins

    def is_available(self, name: str) -> bool:
        """Return false if `name` is the path of a component whose module the user has not imported."""
        return "." not in name or _is_accessible(name)

    def resolve(self, name: str) -> Any:
        """Return the component with this built-in name or dotted path.

        Raises:
            SemshiftError: The name is unknown, its module is not imported, or it is another kind of object.
        """
        self.validate_name(name)
        if name in self.built_ins:
            entry = self.built_ins[name]
            return resolve_name(entry) if isinstance(entry, str) else entry
        if self.base_class_path:
            return find_class(self.option, name, resolve_name(self.base_class_path))
        component = _find_object(self.option, name)
        require(callable(component), f"{self.option}={name} is not a function.")
        return component

    def resolve_or_base(self, name: str) -> Any:
        """Return the class `name`, or the base class if it is not available. Use it only to read capabilities."""
        return self.resolve(name) if self.is_available(name) else resolve_name(str(self.base_class_path))

    def get_capabilities[Capabilities](self, name: str, default: Capabilities) -> Capabilities:
        """Return what the function `name` declares, or `default` if it declares nothing or is not available."""
        return getattr(self.resolve(name), "capabilities", default) if self.is_available(name) else default


def _list_paths(package: str, **relative_paths: str) -> Callable[[], dict[str, str]]:
    return lambda: {name: f"{package}.{path}" for name, path in relative_paths.items()}


def _list_module_names(package: str) -> list[str]:
    return [module.name for module in iter_modules(import_module(package).__path__)]


def _discover_functions(package: str, function_name: str) -> dict[str, str]:
    """Each module of `package` is a component of that name."""
    return {name: f"{package}.{name}:{function_name}" for name in _list_module_names(package)}


def _discover_tables(package: str, table_name: str) -> dict[str, Any]:
    """Each module of `package` has a dict of components by name."""
    tables = map(resolve_name, _discover_functions(package, table_name).values())
    return {name: component for table in tables for name, component in table.items()}


INPUT_KINDS = Registry(
    "data.name",
    _list_paths(
        "semshift",
        sotu="corpus.input_kinds:SotuInput",
        corpus="corpus.input_kinds:CorpusInput",
        usages="corpus.input_kinds:UsageInput",
        vectors="embeddings.io.input_kinds:VectorInput",
        ukwa="embeddings.io.input_kinds:UkwaInput",
        tagged="corpus.input_kinds:TaggedInput",
    ),
    "semshift.corpus.input_kinds:InputKind",
)
READERS = Registry(
    "data.reader",
    _list_paths(
        "semshift.corpus.readers",
        arrow="formats:ARROW_FORMAT",
        coha="formats:COHA_FORMAT",
        conllu="formats:CONLLU_FORMAT",
        csv="formats:DELIMITED_FORMAT",
        headed="formats:HEADED_TEXT_FORMAT",
        html="formats:HTML_FORMAT",
        json="formats:JSON_FORMAT",
        lines="formats:LINES_WITH_IDS_FORMAT",
        mail="formats:MAIL_FORMAT",
        parquet="formats:PARQUET_FORMAT",
        tei="formats:TEI_FORMAT",
        text="formats:PLAIN_TEXT_FORMAT",
        vertical="formats:VERTICAL_FORMAT",
        workbook="formats:WORKBOOK_FORMAT",
        xml="formats:XML_FORMAT",
    ),
)
EMBEDDING_METHODS = Registry("embedding.name", partial(_discover_functions, "semshift.embeddings.methods", "train"))
ENCODERS = Registry(
    "encoder.name",
    _list_paths(
        "semshift.uses",
        auto="compass:AutomaticEncoder",
        compass="compass:CompassEncoder",
        senses="compass:VerifiedCompassEncoder",
    ),
    "semshift.uses.encoder:Encoder",
)
SCORERS = Registry(
    "score.name",
    _list_paths(
        "semshift.scoring",
        change="change:ChangeScorer",
        usages="usages:UsageScorer",
        paper="baselines:PaperScorer",
        cosine="baselines:CosineScorer",
    ),
    "semshift.scoring.scorer:Scorer",
)
CLUSTERERS = Registry("senses.clusterer", _list_paths("semshift.senses", kmeans="clustering:cluster_senses"))
EVALUATION_TASKS = Registry(
    "task.name",
    _list_paths(
        "semshift.evaluation",
        analogy="analogy:run_evaluation",
        baselines="baselines:run_evaluation",
        gold="gold:run_evaluation",
        heldout="heldout:run_evaluation",
        planted="planted:run_evaluation",
        stability="stability:run_evaluation",
        synthetic="synthetic:run_evaluation",
    ),
)
DETECTORS = Registry("task.methods", partial(_discover_tables, "semshift.evaluation.detectors", "METHODS"))
REGISTRIES = INPUT_KINDS, READERS, EMBEDDING_METHODS, ENCODERS, SCORERS, CLUSTERERS, EVALUATION_TASKS, DETECTORS


def declare_capabilities[Function](capabilities: object) -> Callable[[Function], Function]:
    """Return a decorator that attaches `capabilities` to a component that is a function."""

    def attach_capabilities(function: Function) -> Function:
        function.capabilities = capabilities  # type: ignore[attr-defined]
        return function

    return attach_capabilities


def register_component(option: str, component: Any) -> str:
    """Make a class or function resolvable in this process.

    Args:
        option: The option that `component` was passed to, for error messages.
        component: The class or function. It can be defined in `__main__`, in a notebook or inside a function.

    Returns:
        The dotted path that identifies `component` in settings.
    """
    require(
        inspect.isclass(component) or inspect.isfunction(component),
        f"{option} takes a name, a class or a function, not an instance of {type(component).__name__}.",
    )
    path = f"{component.__module__}.{component.__qualname__}"
    if getattr(sys.modules.get(component.__module__), component.__qualname__, None) is component:
        _local_components.pop(path, None)
    else:
        _local_components[path] = component
    return path


def import_component(option: str, path: str) -> None:
    """Import the module of `path`, the value of `option`. Never call it with the settings of a stored run."""
    if not path.startswith(_TRUSTED_MODULE_PREFIXES):  # Those are imported on first use, and some import torch.
        component = _find_object(option, path, allow_import=True)
        if not _is_accessible(path):
            _local_components[path] = component


def compute_code_key(component: Any) -> str:
    """Return a cache key that changes when the source file of the function `component` is edited.

    Without a source file, as in an interactive session, the key is new on every call.
    """
    with suppress(OSError, TypeError):
        return "".join(inspect.findsource(component)[0])
    return uuid4().hex


def find_class(option: str, path: str, base: type) -> Any:
    """Return a class without importing third-party code.

    Args:
        option: The option whose value is `path`, for error messages.
        path: The dotted path of the class.
        base: The class that it must extend.
    """
    component = _find_object(option, path)
    is_subclass = isinstance(component, type) and issubclass(component, base)
    require(is_subclass, f"{option}={path} is not a subclass of {base.__name__}.")
    return component


def instantiate_class(option: str, path: str, base: type, /, *arguments: Any, **keywords: Any) -> Any:
    """Call the class that `find_class` returns. Arguments that do not match its signature raise `SemshiftError`."""
    component = find_class(option, path, base)
    try:
        inspect.signature(component).bind(*arguments, **keywords)
    except TypeError as error:
        raise SemshiftError(f"{option}={path}: {error}.") from None
    return component(*arguments, **keywords)


def _is_accessible(path: str) -> bool:
    if path in _local_components or path.startswith(_TRUSTED_MODULE_PREFIXES):
        return True
    module_name, _, attribute = path.rpartition(".")
    # `getattr` could call the module's `__getattr__`, with which some packages import lazily.
    return attribute in getattr(sys.modules.get(module_name), "__dict__", ())


def _find_object(option: str, path: str, allow_import: bool = False) -> Any:
    require(
        allow_import or _is_accessible(path),
        f"{option}={path} names code that is not imported. If you trust it, import it and call semshift from Python.",
    )
    if path in _local_components:
        return _local_components[path]
    module_name, _, attribute = path.rpartition(".")
    try:
        return getattr(import_module(module_name), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise SemshiftError(f"{option}={path}: {error}. Give MODULE.NAME, with the module on PYTHONPATH.") from None
