"""Finds what a reply says was done, and holds each claim against the facts of the session.

clauses, phrases                a reply's assertions cut into clauses, and the wording that all claims share
checks/                         tests, lint, types, builds, hooks and CI
operation_*                     commits, pushes, merges, pull requests, deployments and installs
file_*, scope_*                 which files were changed, and which were not
new_tests                       tests that are said to be new
general_success                 "everything works" over a failure, and trials that never ran
tool_claims                     what any other tool was called to do
reported_values, measurements   hashes, figures and quoted output
unchecked_claims                reports of work that none of these could judge
"""
