"""Audio, data directories, tasks, and trial and score lists."""
