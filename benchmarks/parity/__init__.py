"""Stable-Baselines3 with its zoo's settings, beside our algorithms under our protocol."""
