"""Conversion of a file's bytes to typed columns, with errors that name the file and the row."""
