"""Brood's benchmark. docs/performance.md describes the method."""
