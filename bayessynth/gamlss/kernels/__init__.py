"""The model's log density and gradient as machine code, compiled once and kept on disk.

expression   traces a family's density and differentiates it
elementary   exp, log and gamma functions that the compiler can vectorise
likelihood   compiles a traced family
loops        the loops over rows and coefficients, which serve every family, formula and table
"""
