"""Checking a config, scheduling its entries and running them."""
