"""How well scores separate classes. Works on arrays and histograms; knows no files or plots."""
