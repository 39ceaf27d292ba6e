"""Speed and memory, as ratios within one run. `make bench` runs them all; `make bench ONLY=name` runs one."""
