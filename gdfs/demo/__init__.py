"""Two invented games, and the packers that make them. The tests and the benchmark use the packers too."""
