"""Metrics, trade-off curves and calibration."""
