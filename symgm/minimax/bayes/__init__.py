"""The Bayes rule of one discrete prior, its Bayes risk and its risk function, all proven in Arb's balls."""
