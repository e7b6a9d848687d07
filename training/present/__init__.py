"""Plots, reports and video."""
