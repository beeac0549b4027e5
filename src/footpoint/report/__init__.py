"""Terminal text, plots and the HTML page."""
