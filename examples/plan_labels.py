"""Find how many labels it takes to certify 7% error if the true error is 5%, and try the plan."""

import numpy as np

import errbound

plan = errbound.labels_needed(target=0.07, expected=0.05, power=0.8)
print(f"Label {plan.labels:,} rows. Up to {plan.errors_allowed} errors will prove the target.")

errors = np.random.default_rng(0).binomial(plan.labels, 0.05, size=500)
succeeded = np.mean([errbound.certify_counts(k, plan.labels).upper <= 0.07 for k in errors])
print(f"Of {len(errors)} simulated studies, {succeeded:.0%} proved it.")
