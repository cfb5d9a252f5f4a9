"""The methods of proof. Each takes a `Subject`, and yields a reason, or attempts with subgoals."""
