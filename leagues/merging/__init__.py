"""Merging the batches that providers read into one validated table."""
