"""Speed and quality beside other tools. See docs/benchmarks.md."""
