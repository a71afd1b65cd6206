"""Opening a model together with the settings to run it by."""

from pathlib import Path

from vobert_model.directory import Model
from vobert_workers.pipeline.config import Config, load_config


def open_model(path: str | Path | None = None, config_path: str | Path | None = None) -> tuple[Model, Config]:
    """The model at `path`, or at `[model] path`. Its stored settings are the configuration's defaults."""
    config = load_config(config_path)
    model = Model(Path(path or config.model.path))
    return model, config.under(model)
