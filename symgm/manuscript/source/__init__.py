"""From the files of a manuscript to its passages and statements, as they would be printed."""
