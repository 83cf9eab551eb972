"""Several flights in one command: side by side in processes, or on a Ray cluster."""
