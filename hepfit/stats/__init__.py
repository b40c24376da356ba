"""Statistics that more than one part of hepfit needs."""
