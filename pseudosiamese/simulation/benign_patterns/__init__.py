"""Honest behaviour that resembles misconduct, listed in the `look_alike` column of truth.csv.

A constant named `*_SHARE` is a fraction of all submissions.
"""
