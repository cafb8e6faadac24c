"""The estimator that learns to pick from candidate lists, and certifies its picks."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from errbound.arrays import Floats, Ints
from errbound.certified import Certified, Check, DataFile, require_no_data, same_model
from errbound.data import state
from errbound.data.candidates import CandidateLists
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.held_out_lists import assumptions
from errbound.guarantee.keys import drawn_seed_notice, hash_lists, shuffle_seed
from errbound.guarantee.provenance import with_units
from errbound.io.archive import Archive
from errbound.options import criterion_options, seed_of, stored_options
from errbound.report.blocks import Report
from errbound.report.notebook import Displayed
from errbound.report.views import LadderView
from errbound.rerank.files import read_list_file
from errbound.rerank.files.reading import Origin, SideFiles
from errbound.rerank.fitted import FittedReranker, RerankerState
from errbound.rerank.fitting import Job, hold_out, on_all_lists
from errbound.rerank.method import choose_method
from errbound.rerank.model import Linear, probabilities, ranking
from errbound.rerank.recount import check, recount
from errbound.rerank.reporting import reranker_report
from errbound.rerank.sample import (
    copied_lists_notice,
    has_copies,
    require_learnable,
    require_lists,
    require_no_shared_copies,
    without_copies,
)
from errbound.wording import quoted
from errbound.workers import Progress, require_jobs


class CertifiedReranker(Certified, Displayed, BaseEstimator):  # type: ignore[misc]
    """A weight vector that picks one candidate of each list, with a bound on its true loss.

    Parameters
    ----------
    delta : float, default=0.05
        The chance of a false certificate.
    random_state : int, RandomState or None, default=0
        Seeds the folds. Keeping the best of several seeds voids the certificate. Very few
        different lists are shuffled by a random seed, which a notice names.
    n_jobs : int or None, default=None
        How many folds to fit at once. The model does not depend on it.
    method : {"loglinear", "perceptron", "boosting", "maxmargin"}, default="loglinear"
        How the weights are trained.
    criterion : {"auto", "heldback", "prequential", "occam", "margin", "sampled"}, default="auto"
        What chooses the rung. "auto" is "prequential", or with `all_rows` "margin".
    setting : float or None, default=None
        Fixes the rung: the epochs, the rounds, or the strength C of the penalty C |W|^2.
    all_rows : bool, default=False
        Hold out no fold. The criterion, which must be one of the last three, is the certificate.
    prior : {"fitted", "zero"}, default="fitted"
        The prior of the margin bounds. "fitted" lies along a model of half the units, and the
        bound is minimised from there on the other half.
    independent : bool, default=False
        Vouch that the lists are independent draws. Otherwise copies beyond chance count once.

    Attributes
    ----------
    certificate_ : Certificate
        An upper bound on the true loss of the top candidate.
    gain_ : Certificate or None
        A lower bound on the base ranking's loss minus that, at a delta of its own. None with
        `all_rows`.
    losses_ : Losses
        The `base`, `reranked` and `oracle` loss on the certifying units of all folds.
    metrics_ : dict of str to Pair
        The `base` and `reranked` P@1, MRR and NDCG@10 of lists with grades, or the BLEU of an
        n-best list, on the same lists. They are estimates.
    margins_ : MarginCurve
        The margin loss against gamma on the kept fold, with R, N and |W|.
    weights_ : dict of str to float
        The weights that are not zero, the largest first once the features are scaled.
    base_weight_ : float
    ladder_ : list of Rung
        Every rung tried in every fold. Scores are in `score_unit_`: "bits" a list, or "loss".
    fold_ : int
        The fold whose model was kept.
    criterion_ : str

    Examples
    --------
    >>> import numpy as np
    >>> from errbound import CandidateLists, CertifiedReranker
    >>> X = np.random.default_rng(0).normal(size=(900, 2))
    >>> wrong = X[:, 0] < np.repeat(X[:, 0].reshape(300, 3).max(axis=1), 3)
    >>> model = CertifiedReranker().fit(CandidateLists(X, np.arange(0, 901, 3), wrong))
    >>> model.certificate_.upper < 0.1 < model.gain_.lower
    True
    """

    kind = "reranker"
    certificate_: Certificate

    def __init__(
        self,
        delta: float = 0.05,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        method: str = "loglinear",
        criterion: str = "auto",
        setting: float | None = None,
        all_rows: bool = False,
        prior: str = "fitted",
        independent: bool = False,
    ) -> None:
        self.delta = delta
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.method = method
        self.criterion = criterion
        self.setting = setting
        self.all_rows = all_rows
        self.prior = prior
        self.independent = independent

    def fit(
        self,
        lists: CandidateLists,
        certifying: CandidateLists | None = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """Train and certify.

        Parameters
        ----------
        lists : CandidateLists
            With losses. If they have groups, each group counts as one unit.
        certifying : CandidateLists, optional
            Lists set apart for the certificate. Then all of `lists` train, and need not be an
            independent sample. With `all_rows` they are the pilot, and these train as well.
        progress : callable, optional
            Called with the steps done and the steps in all.
        """
        method = choose_method(
            self.method,
            self.criterion,
            self.setting,
            all_rows=bool(self.all_rows),
            prior=self.prior,
            delta=self.delta,
        )
        seed = learner_seed = seed_of(self.random_state)
        require_jobs(self.n_jobs)
        require_learnable(lists, certifying)
        given = lists if certifying is None else certifying
        notices: tuple[str, ...] = ()
        if certifying is not None and not self.independent:
            require_no_shared_copies(lists, certifying)
        copied = not self.independent and has_copies(given)
        if copied:
            kept = without_copies(given)
            notices = (copied_lists_notice(len(given), len(kept)),)
            if certifying is None:
                lists = kept
            else:
                certifying = kept
            require_learnable(lists, certifying)
        if certifying is None:  # or else no shuffle says which lists certify
            seed, learner_seed = shuffle_seed(lists.unit_of_list, hash_lists(lists), seed)
        if seed != learner_seed:
            notices += (drawn_seed_notice(seed),)
        progress = progress or (lambda *_: None)
        job = Job(lists, certifying, method, seed, learner_seed, self.n_jobs, progress)
        fitted, evidence, gained = on_all_lists(job) if self.all_rows else hold_out(job)
        assumed = assumptions(job.sample.unit, certifying is not None)
        context = {
            "notices": notices,
            "model_digest": fitted.core.digest(),
            "data_digest": given.digest(),
        }
        distinct = () if copied else None
        loss = evidence.issue(method.delta, assumed, guessing=guessing(job.sample), **context)
        gain = None
        if gained is not None:
            gain = with_units(gained.issue(method.delta, assumed, **context), None, distinct)
        self._adopt(fitted, with_units(loss, None, distinct), gain)
        self.origin_ = Origin()  # how a command read the lists' file
        for notice in self.certificate_.notices:
            warnings.warn(notice, Notice, stacklevel=2)
        return self

    def _adopt(
        self, fitted: RerankerState, certificate: Certificate, gain: Certificate | None
    ) -> None:
        self.state_ = fitted
        self.certificate_ = certificate
        self.gain_ = gain
        self.losses_ = fitted.losses
        self.margins_ = fitted.margins
        self.metrics_ = dict(fitted.own.figures) if fitted.own else {}
        self.ladder_ = list(fitted.ladder)
        self.fold_ = fitted.fold
        self.criterion_ = fitted.criterion
        self.score_unit_ = "bits" if fitted.criterion == "prequential" else "loss"
        self.weights_ = self.fitted_.weights
        self.base_weight_ = fitted.core.model.base_weight

    @property
    def fitted_(self) -> FittedReranker:
        check_is_fitted(self, "certificate_")
        return FittedReranker(self.state_, self.certificate_, self.gain_)

    def note_file(self, origin: Origin, notices: Sequence[str]) -> None:
        """Keep how the certifying lists were read, and what was noticed then."""
        self.origin_ = origin
        self.certificate_ = replace(
            self.certificate_, notices=(*notices, *self.certificate_.notices)
        )
        if self.gain_ is not None:
            self.gain_ = replace(self.gain_, notices=(*notices, *self.gain_.notices))

    def predict(self, lists: CandidateLists) -> Ints:
        """Return each list's winning place, or -1 if it is empty. Ties go to the base ranking."""
        return self._model(lists).winners(lists)

    def decision_function(self, lists: CandidateLists) -> Floats:
        """Return each candidate's score."""
        return self._model(lists).scores(lists).values

    def predict_proba(self, lists: CandidateLists) -> Floats:
        """Return each candidate's probability within its list. These carry no certificate."""
        sharpness = self._model(lists).sharpness
        return probabilities(sharpness * self.decision_function(lists), lists.starts)

    def rank(self, lists: CandidateLists) -> Ints:
        """Return the candidates' rows, list by list, each list from its winner down."""
        return ranking(lists, self.decision_function(lists))

    def list_losses(self, lists: CandidateLists) -> Floats:
        """Return each list's loss as a certificate counts it: a tie takes its worst candidate's."""
        return self._model(lists).losses(lists)

    def _model(self, lists: CandidateLists) -> Linear:
        model = self.fitted_.state.core.model
        matrix = require_lists(lists).features
        if not model.names or not matrix.shape[0]:
            return model
        ranks = lists.spread(model.names, np.arange(1.0, len(model.names) + 1))  # heaviest first
        if not ranks.any():
            message = "These lists have none of the model's features. Check their names."
            warnings.warn(message, Notice, stacklevel=3)
        elif not (matrix @ (ranks == 1)).any():
            message = (
                f"These lists lack the model's main feature, {quoted(model.names[0])}, or it is 0 "
                "throughout. Check that they are made as the training lists were."
            )
            warnings.warn(message, Notice, stacklevel=3)
        return model

    def ladder_view(self) -> LadderView:
        return self.fitted_.ladder_view()

    def digest(self) -> str:
        return self.state_.core.digest()

    def to_archive(self) -> Archive:
        values, arrays = state.flatten(self.state_)
        setting = None if self.setting is None else float(self.setting)
        parameters = stored_options(self) | criterion_options(self)
        parameters |= {"method": str(self.method), "setting": setting, "prior": str(self.prior)}
        if self.independent:
            parameters["independent"] = True
        manifest = {
            "parameters": parameters,
            "certificate": self.certificate_.to_dict(),
            "gain": None if self.gain_ is None else self.gain_.to_dict(),
            "fitted": values,
            "origin": state.flatten(self.origin_)[0],
        }
        return Archive(manifest, arrays, {})

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str]) -> Self:
        manifest, arrays, _ = archive
        model = cls(**manifest["parameters"])
        gain = None if manifest["gain"] is None else Certificate.from_dict(manifest["gain"])
        fitted = state.restore(manifest["fitted"], arrays, RerankerState)
        model._adopt(fitted, Certificate.from_dict(manifest["certificate"]), gain)
        model.origin_ = state.restore(manifest["origin"], (), Origin)
        return model

    def check(self) -> Iterator[Check]:
        certificates = [self.certificate_]
        if self.gain_ is not None:
            certificates.append(self.gain_)
        yield same_model(self.digest(), certificates)
        yield from check(self.fitted_)

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        if y is not None or groups is not None:
            raise InputError(
                "a reranker's lists hold their own losses and groups; pass only the lists"
            )
        return recount(self.fitted_, require_lists(X))

    def read_data(self, file: DataFile) -> tuple[Any, Any, Any]:
        sides = self.origin_.sides_of(
            file.path, SideFiles(file.references, file.query, file.groups)
        )
        list_file = read_list_file(
            file.path, self.origin_.reading, sides, encoding=file.options.encoding
        )
        return list_file.lists, None, None

    def describe(self, X: Any = None, y: Any = None, groups: Any = None) -> Report:
        require_no_data(X, y, groups)
        return reranker_report(self.fitted_)


def guessing(lists: CandidateLists) -> float:
    """Return the loss of picking a candidate at random."""
    owners = np.repeat(np.arange(len(lists)), lists.sizes)
    totals = np.bincount(owners, lists.known_losses(), len(lists))
    return lists.mean(np.where(lists.sizes > 0, totals / np.maximum(lists.sizes, 1), 1.0))
