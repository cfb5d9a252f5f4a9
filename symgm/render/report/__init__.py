"""The report on checked documents, as PDF, LaTeX or HTML."""
