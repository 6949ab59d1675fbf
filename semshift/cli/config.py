"""Converts the config that Hydra composed to validated settings."""

from dataclasses import fields

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from semshift.config import format_config_error, validate_config
from semshift.errors import SemshiftError, require


def read_config[Schema](schema: type[Schema], config: DictConfig, *extra_keys: str) -> Schema:
    """Validate `config`, and import the user's components that it names.

    Args:
        schema: The settings dataclass.
        config: The composed config.
        *extra_keys: The top-level keys that the command reads itself. Any other key that `schema` lacks must be
            referenced by an interpolation.

    Returns:
        An instance of `schema`.
    """
    field_names = [field.name for field in fields(schema)]  # type: ignore[arg-type]
    for key in config:
        require(
            key in (*field_names, *extra_keys, "hydra") or f"${{{key!s}" in OmegaConf.to_yaml(config),
            f"Unknown option {key!s}. The options are in {', '.join(field_names)}. (See --help.)",
        )
    try:
        values = {name: _resolve_interpolations(config[name]) for name in field_names}
    except OmegaConfBaseException as error:
        raise SemshiftError(format_config_error(error)) from None
    return validate_config(schema, values, allow_import=True)


def _resolve_interpolations(value: object) -> object:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
