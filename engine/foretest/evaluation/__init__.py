"""Measures of forecasts and accounts, and tests across them."""
