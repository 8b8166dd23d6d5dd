"""Results as HTML: shelves, charts and reports, for the dashboard, a file or a notebook."""
