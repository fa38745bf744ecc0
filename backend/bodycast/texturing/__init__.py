"""An avatar's atlases: what the scans show, and what they do not, painted to match."""
