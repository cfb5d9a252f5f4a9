"""From a LaTeX document to claims, in these stages.

source_files   the files that may be read
tex_expand     these, as `tex_tokens`, with `tex_macros` expanded and `tex_conditionals` decided
environments   the tokens, as passages: displays, inline formulas, tables and comments to symgm
statements     a display, as chains of relations with their side conditions
interpret      each relation, as a definition for the `scope` or as a finding, with any doubts of its `intent`
tabular        a marked table, as a claim and its rows
to_claims      the findings, as claims that can be checked
"""
