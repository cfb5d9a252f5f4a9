"""The linear risk, its bound, Bayes risks and least favorable priors."""
