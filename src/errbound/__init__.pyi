from . import (
    bounds as bounds,
    capacity as capacity,
    codes as codes,
    goals as goals,
    metrics as metrics,
)
from .audit.summary import Audit as Audit, run_audit as run_audit
from .bounds.planning import (
    LabelsNeeded as LabelsNeeded,
    bits_allowed as bits_allowed,
    items_needed as items_needed,
    labels_needed as labels_needed,
    rows_needed as rows_needed,
    rows_needed_vc as rows_needed_vc,
)
from .data.candidates import CandidateLists as CandidateLists
from .data.tree import Tree as Tree
from .errors import InputError as InputError, Notice as Notice
from .goals.from_scores import (
    CertifiedRule as CertifiedRule,
    Threshold as Threshold,
    certify_goal as certify_goal,
    certify_threshold as certify_threshold,
)
from .guarantee.breakdown import Breakdown as Breakdown
from .language.grammar.ladder import (
    GrammarChoice as GrammarChoice,
    choose_grammar as choose_grammar,
)
from .language.grammar.model import Grammar as Grammar
from .language.grammar.treebank import (
    Treebank as Treebank,
    read_sentences as read_sentences,
    read_treebank as read_treebank,
)
from .language.ngram.assessment import certify_next_word as certify_next_word
from .language.ngram.files import write_arpa as write_arpa
from .language.ngram.model import NgramModel as NgramModel
from .language.parsing.assessment import (
    ParserAssessment as ParserAssessment,
    score_parser as score_parser,
)
from .language.parsing.training import TrainedParser as TrainedParser, train_parser as train_parser
from .metrics.evaluation import Certificates as Certificates
from .models import load as load, save as save
from .report.certificates import Certificate as Certificate
from .reporting import write_report as write_report
from .rerank.files import read_lists as read_lists
from .rerank.reranker import CertifiedReranker as CertifiedReranker
from .results.certify import (
    CertifiedRun as CertifiedRun,
    certify as certify,
    certify_auc as certify_auc,
    certify_judged as certify_judged,
    certify_pass_at as certify_pass_at,
    certify_predictions as certify_predictions,
    certify_quantile as certify_quantile,
    certify_regression as certify_regression,
    certify_run as certify_run,
    certify_slices as certify_slices,
    certify_topics as certify_topics,
)
from .results.comparison import compare as compare
from .results.counts import certify_counts as certify_counts
from .results.estimators import (
    CertifiedWinner as CertifiedWinner,
    certify_estimator as certify_estimator,
    certify_refit as certify_refit,
    certify_search as certify_search,
)
from .results.evaluation import evaluate as evaluate
from .results.gate import Gate as Gate
from .results.holdout.answers import Answer as Answer
from .results.holdout.holdout import Holdout as Holdout
from .results.monitor import Monitor as Monitor
from .results.reading import Results as Results, read_results as read_results
from .results.sampling import PoolSample as PoolSample, sample as sample
from .results.selection.result import Selection as Selection
from .results.selection.running import select as select
from .results.standings import Comparison as Comparison, Standing as Standing
from .search import ComplexitySearch as ComplexitySearch
from .tabular.classifier import (
    CertifiedClassifier as CertifiedClassifier,
    certify_classes as certify_classes,
)
from .tabular.export.exporting import export as export
from .tabular.files.table_file import TableFile as TableFile, read_table as read_table
from .tabular.monitoring.monitor import ModelMonitor as ModelMonitor
from .tabular.monitoring.watch import Alarm as Alarm
from .tabular.reasons.explanation import Explanation as Explanation
from .tabular.regressor import CertifiedRegressor as CertifiedRegressor
from .verification import Verification as Verification, verify as verify
from .warm_up import compile_loops as compile_loops

__version__: str
