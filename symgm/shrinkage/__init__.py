"""James–Stein and Lindley rules, variance stabilizers and posterior formulas."""
