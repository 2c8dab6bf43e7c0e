"""Rate-limited downloads of providers' files, and their cache on disk."""
