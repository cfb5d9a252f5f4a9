"""From a manuscript to claims and their verdicts, in these stages.

source       TeX or Markdown, as tokens; those as passages; and each display as chains of relations
notation     one side of a relation, as a tree in which whatever is no known operator is an unknown
context      what the text has said of the names: kinds, ranges, laws and equations
reader       goes through the sentences, and gives each chain its context, as a `derivation`
models       random values for all the unknowns, and the enclosures of the sides at them
judging      the verdict on one step: it holds in some form, one slip explains it, or it is passed over
tabular      a marked table, as a claim and its rows
to_claims    the steps and the rows, as claims that can be checked in parallel
"""
