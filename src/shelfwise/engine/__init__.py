"""The one path from a request to a page, and the settings of all its stages."""
