"""Metrics across train and test parts or folds, and overtraining."""
