"""The documented Python API. All else in the package may change between releases."""

from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.files import Recording, read_audio
from edge_agent.errors import InputError
from edge_agent.features import Unusable
from edge_agent.features.base import FeatureSet
from edge_agent.features.framewise import FramewiseSet
from edge_agent.features.sets import feature_set
from edge_agent.mqtt.schemas.results import Answer, Assessment, Sound
from edge_agent.screener import Screener, ScreeningStream

__all__ = [
    "SAMPLE_RATE",
    "Answer",
    "Assessment",
    "FeatureSet",
    "FramewiseSet",
    "InputError",
    "Recording",
    "Screener",
    "ScreeningStream",
    "Sound",
    "Unusable",
    "feature_set",
    "read_audio",
]
