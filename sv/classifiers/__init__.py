"""Back ends that learn from Gram blocks, and the frame-level SVM."""
