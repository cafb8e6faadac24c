"""Each plot draws the figures that it is given, on the axes that it is given."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import errbound
from errbound import InputError, capacity
from errbound.report import plots


@pytest.fixture
def ax():
    yield (axes := Figure().subplots())
    axes.figure.savefig(io.BytesIO(), format="png", dpi=20)  # bad mathtext fails only here


def test_a_ladder_shows_both_terms_their_sum_and_the_winner(ax, patients):
    model = errbound.CertifiedClassifier(all_rows=True, family="tree").fit(*patients(200))
    fit, penalty, total, star, *_ = (line.get_ydata() for line in plots.ladder(model, ax=ax).lines)
    np.testing.assert_allclose(fit + penalty, total)
    assert star == min(total) == pytest.approx(model.certificate_.upper)
    with pytest.raises(InputError, match="mdl"):
        plots.bits(model, ax=ax)


def test_growth_leaves_two_to_the_n_at_the_vc_dimension(ax):
    every, own, dimension = plots.growth(capacity.interval_growth, 6, ax=ax).lines
    assert 2 ** np.array(own.get_ydata()) == pytest.approx([2, 4, 7, 11, 16, 22])
    assert (list(every.get_ydata()), dimension.get_xdata()[0]) == ([1, 2, 3, 4, 5, 6], 2)


def test_a_boundary_lies_where_the_prediction_changes(ax):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["$a^{", "_b"])
    plots.boundary(lambda points: points[:, 0] > 0.5, X, X["$a^{"] > 0.5, ax=ax)
    assert ax.collections[1].get_paths()[0].vertices[:, 0] == pytest.approx(0.5, abs=0.03)
    assert sum(len(line.get_xdata()) for line in ax.lines) == 50


def test_margins_count_the_errors_of_the_certificate(ax, fitted, patients):
    plots.margins(fitted, *patients(240), ax=ax)
    assert ax.patches[0].get_data().values.sum() == round(80 * fitted.certificate_.observed)


def test_intervals_are_the_certificates(ax):
    comparison = errbound.compare({"$\\frac{": [True] * 30, "_b": [False] * 30})
    bars = plots.leaderboard(comparison, ax=ax).collections[0].get_segments()
    own = [[s.certificate.lower, s.certificate.upper] for s in comparison.standings]
    assert [bar[:, 0].tolist() for bar in bars] == own


def test_the_shares_of_delta_add_up(ax, fitted):
    bars = plots.delta(fitted.certificate_, ax=ax).patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(0.05)
