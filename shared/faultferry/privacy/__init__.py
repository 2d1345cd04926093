"""What a model file reveals: the disclosure, the membership audit, and differentially private training."""
