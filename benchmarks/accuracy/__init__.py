"""The articulation bundle's accuracy: `python -m benchmarks.accuracy CORPORA`."""
