"""From a LaTeX document to claims, in these stages.

tex_expand     the file, as tokens with its macros expanded
environments   the tokens, as passages: displays, inline formulas, tables and comments to symgm
statements     a display, as chains of relations with their side conditions
interpret      each relation, as a definition for the `scope` or as a finding, with any doubts of its `intent`
tabular        a marked table, as a claim and its rows
to_claims      the findings, as claims that can be checked
"""
