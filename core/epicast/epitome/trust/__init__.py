"""How far to trust a prediction: probabilities, thresholds, whether the cell has the factor, and grades."""
