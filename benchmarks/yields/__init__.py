"""How many showers each method finds at one false-positive fraction. See docs/results/yields.md."""
