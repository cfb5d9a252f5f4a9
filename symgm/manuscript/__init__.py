"""From a LaTeX document to claims, in these stages.

tex_expand     the file, as tokens with its macros expanded
environments   the tokens, as passages: displays, inline formulas, tables and comments to symgm
display_rows   a display, as rows of clauses
statements     the clauses, as chains of relations with their side conditions
interpret      each relation, as a definition for the `scope` or as a finding; `intent_from_form` and
               `intent_from_prose` give the doubts that it is meant as a claim
tabular        a marked table, as a claim and its rows
to_claims      the findings, as claims that can be checked
"""
