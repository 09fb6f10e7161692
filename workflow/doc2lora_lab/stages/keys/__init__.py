"""Where the store keeps each stage's results. These modules import no torch."""
