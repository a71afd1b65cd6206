"""The Python API: training and scanning without Kafka."""

from vobert_model.errors import VobertError
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan
from vobert_workers.pipeline.training.train import train

__all__ = ["VobertError", "load_config", "open_model", "scan", "train"]
