"""Vidakovic and DasGupta (1991), Linear versus nonlinear rules for mixture normal priors."""
