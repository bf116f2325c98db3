"""The steps of the loop. Each draws one column, or one panel: first states, then amounts."""
