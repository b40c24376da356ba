"""What all figures share: style, panels, labels and saving."""
