"""Signal processing: pure functions on arrays whose last axis is time."""
