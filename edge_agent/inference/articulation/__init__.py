"""Per-sound scoring against a known prompt: acoustic model, alignment, evidence, verdicts."""
