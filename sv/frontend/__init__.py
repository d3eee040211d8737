"""From samples to normalised cepstral features."""
