"""Numba kernels. They know arrays only, and nothing else imports Numba."""
