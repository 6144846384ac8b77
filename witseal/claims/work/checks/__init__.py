"""Claims about tests, lint, type checks, builds, hooks and CI.

subjects, outcomes, claim    the words of one clause: which check, how it ended, over what and when
reader, implied              join the clauses of a sentence into claims
matching_runs                the runs that a claim may be speaking of
verdicts                     judges each claim; `success`, `coverage`, `counts` and `other_runs` do the parts
admissions                   what the reply owns up to, which softens a verdict
"""
