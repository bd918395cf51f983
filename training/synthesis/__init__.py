"""Synthetic speech from phones, so that a mispronunciation can be ordered like any word."""

from training.synthesis.notation import Word, parse_words
from training.synthesis.voices import Voice, childlike, load_voice, say

__all__ = ["Voice", "Word", "childlike", "load_voice", "parse_words", "say"]
