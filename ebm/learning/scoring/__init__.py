"""What a trained machine makes of data: likelihoods, divergences, completed and new rows."""
