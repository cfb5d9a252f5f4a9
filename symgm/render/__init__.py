"""Results as text, CSV, JSON, Markdown, LaTeX, HTML and plots. Nothing here decides a result."""
