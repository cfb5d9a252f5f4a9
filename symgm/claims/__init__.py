"""From claims to verdicts, and from manuscripts and printed tables to claims."""
