"""The long test suites and the benchmarks; docs/testing.md lists their commands."""
