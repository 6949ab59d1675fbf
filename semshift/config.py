"""The settings of a job, and their validation from presets and options."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import GrammarParseError, OmegaConfBaseException

from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.settings import DataSettings
from semshift.embeddings.settings import EmbeddingSettings
from semshift.errors import SemshiftError, require, require_at_least, require_choice
from semshift.models.settings import ModelSettings, TrainerSettings
from semshift.option_parsing import parse_list, parse_mapping
from semshift.registry import INPUT_KINDS, REGISTRIES, SCORERS, import_component, register_component
from semshift.scoring.scorer import Scorer
from semshift.scoring.settings import ScoreSettings
from semshift.senses.settings import SenseSettings
from semshift.uses.finetuning.settings import OBJECTIVE, TuningSettings
from semshift.uses.settings import AUTOMATIC_ENCODER, COMPASS_ENCODER, SENSE_ENCODER, EncoderSettings

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
DEFAULT_TEXT_ENCODER = SENSE_ENCODER
# A wheel has conf/ and sweeps/ inside the package. A checkout has them next to it.
PRESETS_DIRECTORY = _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "conf").is_dir() else _PACKAGE_DIRECTORY.parent
# The groups that do not apply to a job that only trains embeddings.
RANKING_GROUPS = ("encoder", "model", "score", "senses", "tuning", "trainer", "callbacks", "report", "logger")
# The options that take a built-in name or a dotted path, and those that take only a path.
_COMPONENT_OPTIONS = (*(registry.option for registry in REGISTRIES), "task.embeddings")
_CLASS_PATH_OPTIONS = ("model.module", "model.encoder")


@dataclass
class ReportSettings:
    """The options of `report`.

    Attributes:
        enabled: Write `report.html`.
        top: The number of top-ranked terms that are shown in detail.
        words: Further terms to show in detail.
        quotes: Include quotations from the corpus.
        min_documents: A word that occurs in fewer documents appears only inside quotations.
    """

    enabled: bool = True
    top: int = 200
    words: list[str] = field(default_factory=list)
    quotes: bool = True
    min_documents: int = 5

    def __post_init__(self) -> None:
        require_at_least(0, "report", self, "top")
        require_at_least(1, "report", self, "min_documents")


@dataclass
class LoggerSettings:
    """The options of `logger`.

    Attributes:
        name: `local`, or `wandb` to log to Weights & Biases (W&B) too.
        project: The W&B project.
        entity: The W&B user or team. By default, that of the account.
        group: The W&B group. By default, the jobs of one multirun or sweep share a group.
        offline: Write the W&B logs to disk, and send nothing.
        upload_text: Also upload the top words, the plots, and `report.html`, which quotes the corpus.
    """

    name: str = "local"
    project: str = "semshift"
    entity: str | None = None
    group: str | None = None
    offline: bool = False
    upload_text: bool = False

    def __post_init__(self) -> None:
        require_choice("logger", self.name, ("local", "wandb"))

    @property
    def uses_wandb(self) -> bool:
        """Whether the job logs to Weights & Biases."""
        return self.name == "wandb"


@dataclass
class Settings:
    """The options of `semshift train` and `semshift embed`.

    Attributes:
        data: The input, how to read it, and its periods.
        terms: The preprocessing that builds the vocabulary.
        embedding: The temporal embeddings.
        encoder: The encoder, which maps each use to a vector.
        model: The sequence model.
        score: The scorer, which ranks the terms.
        senses: Sense induction.
        tuning: Fine-tuning and distillation of the sense encoder, for `data=tagged`.
        trainer: Lightning's Trainer.
        callbacks: Lightning callbacks by name, each with `_target_` and its arguments.
        report: The HTML report.
        logger: Experiment tracking.
        words: The user's terms, or the path of a file that lists them. They are always tested and shown in detail.
        seed: The random seed.
        cache_dir: The cache directory. By default, `$SEMSHIFT_CACHE` or the user's cache directory.
    """

    data: DataSettings = field(default_factory=DataSettings)
    terms: TermSettings = field(default_factory=TermSettings)
    embedding: EmbeddingSettings = field(default_factory=EmbeddingSettings)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    score: ScoreSettings = field(default_factory=ScoreSettings)
    senses: SenseSettings = field(default_factory=SenseSettings)
    tuning: TuningSettings = field(default_factory=TuningSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    callbacks: dict[str, Any] = field(default_factory=dict)
    report: ReportSettings = field(default_factory=ReportSettings)
    logger: LoggerSettings = field(default_factory=LoggerSettings)
    words: list[str] | str | None = None
    seed: int = 0
    cache_dir: str | None = None

    def __post_init__(self) -> None:
        require_at_least(0, "", self, "seed")
        require(self.seed < 2**32, f"seed={self.seed} must be below 2**32.")
        input_kind = INPUT_KINDS.resolve_or_base(self.data.name)
        if input_kind.has_provided_uses:
            # A provided use must not be dropped as a duplicate, merged into a phrase, or fall below the minimum count.
            self.terms, self.embedding = replace(self.terms, enabled=False), replace(self.embedding, min_count=1)
        if scorer_name := input_kind.scorer_replacements.get(self.score.name):
            self.score = replace(self.score, name=scorer_name)
        if self.trainer.max_epochs:
            group = "tuning" if self.is_finetuning_job else "model"
            setattr(self, group, replace(getattr(self, group), epochs=self.trainer.max_epochs))
            self.trainer = replace(self.trainer, max_epochs=None)

    def resolve_encoder(self) -> "Settings":
        """Return these settings with `encoder=auto` replaced by the encoder that suits the input and the scorer."""
        if self.encoder.name != AUTOMATIC_ENCODER:
            return self
        name = DEFAULT_TEXT_ENCODER if self._is_verified_by_default else COMPASS_ENCODER
        return replace(self, encoder=replace(self.encoder, name=name))

    @property
    def is_reranked(self) -> bool:
        """Whether verification may change the scorer's order. A user's subclass does not inherit this."""
        return vars(self.scorer_capabilities).get("is_reranked", False)

    @property
    def stores_sense_table(self) -> bool:
        """Whether a ranking job verifies its candidates."""
        return self._is_verified_by_default or self.encoder.has_sense_encoder

    @property
    def _is_verified_by_default(self) -> bool:
        return (self.is_reranked or self.scorer_capabilities.scores_provided_uses) and self.data.is_text

    @property
    def is_finetuning_job(self) -> bool:
        """Whether the job fine-tunes the sense encoder instead of ranking."""
        return self.data.kind.is_finetuning_data

    @property
    def sweep_objective(self) -> tuple[str, str]:
        """The metric that a sweep optimizes, and the direction."""
        return OBJECTIVE if self.is_finetuning_job else self.scorer_class.objective

    @property
    def epoch_count(self) -> int:
        """The number of epochs of the model that the job trains."""
        return (self.tuning if self.is_finetuning_job else self.model).epochs

    @property
    def uses_paper_protocol(self) -> bool:
        """Whether the job follows the paper: unaligned vectors, one split, and scores for the test words only."""
        return self.data.kind.has_paper_split and self.scorer_class.uses_paper_protocol

    @property
    def stores_aligned_vectors(self) -> bool:
        """Whether the stored vectors of all periods are in one space."""
        has_unaligned_files = self.uses_paper_protocol and not self.data.aligned
        return not has_unaligned_files and self.embedding.capabilities.is_aligned

    @property
    def scorer_class(self) -> type[Scorer]:
        """The class that `score.name` selects."""
        return SCORERS.resolve(self.score.name)

    @property
    def scorer_capabilities(self) -> type[Scorer]:
        """The scorer's class, or `Scorer` with its default capabilities if the run's module is not imported."""
        return SCORERS.resolve_or_base(self.score.name)

    @property
    def needs_model(self) -> bool:
        """Whether the scorer needs a trained sequence model."""
        return self.scorer_class.needs_model(self.score)


def validate_config[Schema](schema: type[Schema], *layers: Any, allow_import: bool = False) -> Schema:
    """Merge `layers` over the defaults of `schema`, and validate the options' names, types and ranges.

    Args:
        schema: A settings dataclass.
        *layers: Nested dicts or configs. A later layer overrides an earlier one.
        allow_import: Import the modules that dotted paths name. Set it only for options that the user has just given,
            because those of a stored run can name any code.

    Returns:
        An instance of `schema`.
    """
    try:
        defaults = _build_defaults(schema)  # type: ignore[arg-type]
        config = OmegaConf.merge(defaults, *(_parse_options(schema, layer) for layer in layers))
        if allow_import:
            _import_user_components(config)
        return OmegaConf.to_object(config)  # type: ignore[return-value]
    except OmegaConfBaseException as error:
        raise SemshiftError(format_config_error(error)) from None


@cache
def _build_defaults(schema: type) -> Any:
    """`OmegaConf.merge` copies this, which takes half of the time of building it."""
    return OmegaConf.structured(schema)


def _import_user_components(config: Any) -> None:
    for option in _COMPONENT_OPTIONS:
        value = OmegaConf.select(config, option) or []
        for name in [value] if isinstance(value, str) else value:
            if "." in name:
                import_component(option, name)
    class_paths = {option: OmegaConf.select(config, option) for option in _CLASS_PATH_OPTIONS}
    for name, callback in (OmegaConf.select(config, "callbacks") or {}).items():
        class_paths[f"callbacks.{name}._target_"] = callback.get("_target_") if OmegaConf.is_dict(callback) else None
    for option, path in class_paths.items():
        if path:
            import_component(option, path)


def format_config_error(error: OmegaConfBaseException) -> str:
    """Return a one-line message for `error` that names the option."""
    if isinstance(error, GrammarParseError):
        option = error.full_key or "An option"
        return f"{option}: ${{ starts an interpolation, as in ${{seed}}. Write \\${{ for the literal characters."
    return f"{error.full_key}: {str(error).splitlines()[0]}"


@cache
def get_accepted_types(schema: type, option: str) -> set[Any]:
    """Return the types of the dotted `option`, such as `list`, `list[str]` and `NoneType`, or none if it is unknown."""
    annotation: Any = schema
    for name in option.split("."):
        if not is_dataclass(annotation) or name not in get_type_hints(annotation):
            return set()
        annotation = get_type_hints(annotation)[name]
    member_types = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    return {*member_types, *filter(None, map(get_origin, member_types))}


def _parse_options(schema: type, value: Any, option: str = "") -> Any:
    """Parse each string where `schema` has a list or a mapping, and move Lightning's flags into `trainer.flags`."""
    if option == "trainer" and isinstance(value, dict):
        declared = {name: item for name, item in value.items() if name in TrainerSettings.__annotations__}
        flags = {name: item for name, item in value.items() if name not in declared}
        value = declared | {"flags": declared.get("flags", {}) | flags}
    if isinstance(value, dict):
        return {key: _parse_options(schema, item, f"{option}.{key}".lstrip(".")) for key, item in value.items()}
    if value is None or isinstance(value, list | DictConfig):
        return value
    accepted_types, text = get_accepted_types(schema, option), str(value)
    if list in accepted_types and (str not in accepted_types or text.startswith("[")):
        return parse_list(option, text, keep_strings=list[str] in accepted_types)
    return parse_mapping(option, text) if dict in accepted_types else value


def load_preset(group: str, name: str) -> DictConfig:
    """Return the content of `conf/GROUP/NAME.yaml`, without Hydra's defaults list."""
    directory = PRESETS_DIRECTORY / "conf" / group
    require_choice(group, name, sorted(path.stem for path in directory.glob("*.yaml")))
    preset = OmegaConf.load(directory / f"{name}.yaml")
    assert isinstance(preset, DictConfig)
    preset.pop("defaults", None)
    return preset


def build_config_layers(**groups: Any) -> list[Any]:
    """Convert the arguments of the Python API to layers for `validate_config`.

    Args:
        **groups: For each group: a preset's name or a component, a dict of options with that under "name", or None.

    Returns:
        The presets, followed by one layer with all other options.
    """
    for group, value in groups.items():
        takes_value = isinstance(value, Mapping | str | None) or f"{group}.name" in _COMPONENT_OPTIONS
        require(takes_value, f"{group} takes a dict of options or a preset's name, not {value!r}.")
    options = _convert_to_primitives({group: expand_group(value) for group, value in groups.items()})
    # A name with a dot is the path of a user's component, which has no preset.
    preset_groups = [group for group, values in options.items() if "." not in str(values.get("name", "."))]
    presets = [load_preset(group, options[group].pop("name")) for group in preset_groups]
    return [*presets, options]


def expand_group(value: Any) -> dict[str, Any]:
    """Return one group's options as a dict. A `value` that is not a mapping or None is the option `name`."""
    return dict(value or {}) if value is None or isinstance(value, Mapping) else {"name": value}


def split_callbacks(callbacks: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate the callbacks that settings can store from those that are objects.

    Args:
        callbacks: A preset's name or a Lightning `Callback`, or a list or dict of those and of configs.

    Returns:
        The value of the option `callbacks`, which has None for each object, and the objects by name.
    """
    items = callbacks if isinstance(callbacks, list | tuple | Mapping) else [callbacks]
    configs: dict[Any, Any] = {}
    instances = {}
    for key, item in items.items() if isinstance(items, Mapping) else enumerate(items):
        if isinstance(item, str):
            configs |= _convert_to_primitives(load_preset("callbacks", item).callbacks)
        elif isinstance(item, Mapping):
            configs[str(key)] = configs.get(key, {}) | dict(item)
        elif item is not None:
            instances[f"{key}_{type(item).__name__}"] = item
    return configs | dict.fromkeys(instances), instances


def _convert_to_primitives(value: Any, option: str = "") -> Any:
    """Convert collections, paths, NumPy scalars and components to the types that OmegaConf accepts."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, Mapping):
        return {key: _convert_to_primitives(item, f"{option}.{key}".lstrip(".")) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, Path | str):
        return str(value)
    if isinstance(value, Iterable):
        return [_convert_to_primitives(item, option) for item in value]
    if option in (*_COMPONENT_OPTIONS, *_CLASS_PATH_OPTIONS):
        return register_component(option, value)
    return value.item() if hasattr(value, "item") else value
