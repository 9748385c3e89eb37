"""The backend for one machine's threads."""
