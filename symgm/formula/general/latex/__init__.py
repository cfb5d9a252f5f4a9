"""What the parser and the writer of LaTeX add for general claims."""
