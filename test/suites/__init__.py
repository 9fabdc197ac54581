"""The long test suites; docs/testing.md lists their commands."""
