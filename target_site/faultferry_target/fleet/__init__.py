"""How all the assets stand."""
