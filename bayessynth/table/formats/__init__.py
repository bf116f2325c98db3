"""One module for each family of file formats, with a `read` and a `write`.

`read(path, hints)` gives the table, indexed by row number, and its dialect.
"""
