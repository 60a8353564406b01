"""Every option, declared once. Nothing here imports Numba or Polars, so `--help` is quick."""
