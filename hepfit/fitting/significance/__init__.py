"""How significant a signal is, where it was found and wherever it might have been."""
