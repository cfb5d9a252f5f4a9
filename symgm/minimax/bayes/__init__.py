"""The Bayes rule of one discrete prior, its Bayes risk and its risk function, all proven in Arb's balls.

atoms.py makes a law finite, brown.py integrates Brown's (1971) identity under it, and risk_function.py gives
the resulting rule's risk. Each error of truncation, quadrature or interpolation is bounded, in the ball.
"""
