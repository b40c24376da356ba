"""Efficiencies measured in data, and their ratio to those in simulation."""
