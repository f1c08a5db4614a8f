"""Cuts, fits and pulse estimates: pure functions on batches."""
