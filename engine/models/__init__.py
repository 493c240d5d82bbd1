"""Wire protocols, providers, prices and the embedded model."""
