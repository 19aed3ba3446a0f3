"""Forecasts and anomalies, for many series at once."""
