"""From a user's data and model to a term of the cost, with every check on the input."""
