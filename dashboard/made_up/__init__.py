"""A made-up school, for the demo, the tests and the benchmarks."""
