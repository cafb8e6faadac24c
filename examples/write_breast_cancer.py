"""Write the Wisconsin breast cancer table that scikit-learn ships to a CSV file."""

import sys

import polars as pl
from sklearn.datasets import load_breast_cancer

data = load_breast_cancer()
table = pl.DataFrame(data.data, schema=data.feature_names.tolist())
table.with_columns(diagnosis=pl.Series(data.target_names[data.target])).write_csv(sys.argv[1])
