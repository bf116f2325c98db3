"""From a grid of text cells, as in a CSV file or a sheet, to typed columns."""
