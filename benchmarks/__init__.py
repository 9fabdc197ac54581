"""The benchmarks of docs/performance.md. They build programs as test/suites does."""
