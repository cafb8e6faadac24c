"""A log's account of itself is obeyed.

The logs in fixtures/logs were written by Inspect 0.3.298 with mockllm/model, lm-evaluation-harness
0.4.13 with its dummy model, and promptfoo 0.121.20 with its echo provider.
"""

import json
import shutil
from pathlib import Path

import pytest

from errbound import InputError, compare, evaluate, read_results
from errbound.io import zipped

LOGS = Path(__file__).parents[1] / "fixtures" / "logs"


@pytest.fixture(autouse=True)
def logs(command):
    shutil.copytree(LOGS, ".", dirs_exist_ok=True)


@pytest.fixture
def certified(command):
    """Certify, recount, and return the main certificate."""

    def call(path, options=""):
        certificate = command(f"certify {path} {options} --json --out c").json["certificate"]
        assert command(f"verify c {path} --json").json["scope"] == "recounted"
        return certificate

    return call


def only(pattern):
    (path,) = Path().glob(pattern)
    return path


def edit(path, change):
    """Change a JSON file, or each line of a JSON Lines file, in place."""
    path = Path(path)
    texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    entries = [json.loads(text) for text in texts]
    for entry in entries:
        change(entry)
    path.write_text("\n".join(map(json.dumps, entries)))


def as_json(path):
    with zipped.ZipFile(path) as bundle:
        samples = [json.loads(bundle.read(n)) for n in bundle.namelist() if n[:8] == "samples/"]
        return json.loads(bundle.read("header.json")) | {"samples": samples}


# lm-evaluation-harness


def test_a_metric_in_which_lower_is_better_is_a_loss(command, certified):
    for path in ("lower_is_better", only("lower_is_better/samples*")):
        assert command(f"certify {path} --require 0.5").status == 3
        certificate = certified(path)
        assert (certificate["quantity"], certificate["observed"]) == ("loss", 0.9)
        assert "lower is better" in command(f"certify {path} --score toxic").err
        assert "lower is better" in command(f"compare {path} {path} --scores").err
    assert "lower is better" in command(f"monitor {path} --score toxic").err
    assert command(f"monitor {path} --loss toxic").status == 0
    results = read_results("lower_is_better")
    assert evaluate("loss", results, "toxic").upper == certificate["upper"]
    with pytest.raises(InputError, match="lower is better"):
        evaluate("score", results)
    assert not compare([results, results]).certificate.higher_is_better
    assert command("compare lower_is_better lower_is_better").status == 0


def test_a_direction_that_nothing_states_is_not_guessed(command):
    only("lower_is_better/results*").unlink()
    assert "does not say which way 'toxic' is better" in command("certify lower_is_better").err
    assert command("certify lower_is_better --loss toxic").status == 0


def test_losses_and_scores_are_not_averaged(command):
    assert "no common figure" in command("certify lower_is_better nested_groups").err


def test_perplexity_is_logged_as_a_log_likelihood(command, certified):
    assert certified("perplexity", "--score perplexity --range -1 0")["observed"] < 0
    assert "higher is better" in command("certify perplexity --loss perplexity --range -1 0").err


def test_a_group_is_weighted_as_its_figure_was(command, certified):
    stated = json.loads(only("nested_groups/results*").read_text())["results"]
    inner = f"{only('nested_groups/*small*')} {only('nested_groups/*large*')}"
    assert certified("nested_groups")["observed"] == pytest.approx(stated["outer"]["acc,none"])
    assert certified(inner)["observed"] == pytest.approx(stated["inner"]["acc,none"])
    assert certified("nested_groups", "--overall equal")["observed"] == pytest.approx(1.75 / 3)
    assert evaluate("score", read_results("nested_groups")).main.observed == pytest.approx(12 / 22)
    runs = "nested_groups nested_groups_other_model"
    assert command(f"compare {runs} --json --out c").json["source"]["overall"] == "size"
    assert command(f"verify c {runs} --json").json["scope"] == "recounted"


@pytest.mark.parametrize(
    ("name", "words"), [("outer", "no one weighting"), ("small", "states 0.1")]
)
def test_totals_that_the_samples_do_not_give_are_refused(command, name, words):
    edit(only("nested_groups/results*"), lambda t: t["results"][name].update({"acc,none": 0.1}))
    path = "nested_groups" if name == "outer" else only("nested_groups/*small*")
    assert words in command(f"certify {path}").err
    assert words in command(f"compare {path} {path} --scores").err


def test_samples_that_the_totals_count_must_be_there(command):
    large = only("nested_groups/*large*")
    large.write_text("".join(large.read_text().splitlines(keepends=True)[:6]))
    assert "6 of the 12 documents" in command("certify nested_groups").err
    large.unlink()
    assert "totals for 'large', whose samples are not there" in command("certify nested_groups").err


def test_the_tasks_of_two_models_are_not_pooled(command):
    ran = command("certify perplexity nested_groups_other_model --score acc")
    assert (ran.status, "several models" in ran.err) == (2, True)


@pytest.mark.parametrize("aspect", ["target", "choices"])
def test_documents_are_paired_only_if_they_are_the_same(command, aspect):
    def change(sample):
        if aspect == "target":
            sample["target"] = "7"
        else:
            sample["arguments"]["gen_args_1"]["arg_1"] = " never"

    edit(only("nested_groups/*small*"), change)
    assert f"the {aspect} of '0'" in command("compare nested_groups nested_groups_other_model").err


# Inspect


@pytest.mark.parametrize(("name", "stated"), [("own_mean", 0.5), ("words", 0.625), ("ids", 9 / 14)])
def test_the_figure_is_the_one_that_inspect_states(certified, name, stated):
    assert certified(f"{name}.eval")["observed"] == pytest.approx(stated)
    assert evaluate("score", read_results(f"{name}.eval")).main.observed == pytest.approx(stated)


@pytest.mark.parametrize("name", ["own_accuracy", "grouped"])
def test_a_figure_that_is_no_mean_of_the_samples_is_refused(command, name):
    for line in (f"certify {name}.eval", f"compare {name}.eval {name}.eval --scores"):
        assert "the mean of its samples is 0.75" in command(line).err


def test_a_retry_takes_the_place_of_its_first_try(command, certified):
    first, retry = sorted(Path("retried").iterdir())
    assert certified("retried")["observed"] == certified(f"{first} {retry}")["observed"] == 0.75
    assert len(command(f"compare {first} {retry} {retry} --json").json["models"]) == 2
    assert len(read_results("retried")) == 4
    shutil.copy(retry, "retried/again.eval")
    assert "both hold the task 'quiz'" in command("certify retried").err
    shutil.copy(first, "arguments")  # whose tasks are no retries of it
    assert "status 'error'" in command("certify arguments").err


def test_a_retry_of_some_samples_takes_the_place_of_a_finished_log(certified):
    first, retry = sorted(Path("retried").iterdir())
    log = as_json(retry)
    log["eval"] = as_json(first)["eval"]
    log["samples"][0] |= {"scores": None, "error": {"message": "down"}}
    first.write_text(json.dumps(log))
    assert certified("retried")["observed"] == 0.75


def test_a_task_with_other_arguments_is_another_task(certified):
    assert read_results("arguments").tasks == ["quiz(level=easy)", "quiz(level=hard)"]
    assert certified("arguments", "--where 'task=quiz(level=hard)'")["observed"] == 0.25


def test_ids_are_as_they_are(command, certified):
    log = as_json("ids.eval")
    for sample in log["samples"]:
        sample["id"] = "1" if sample["id"] == "NA" else sample["id"]
    Path("ids.json").write_text(json.dumps(log))
    for path in ("ids.eval", "ids.json"):
        assert certified(path)["n"] == len(read_results(path).items) == 7
        assert command(f"compare {path} {path} --json").json["certificate"]["n"] == 7


@pytest.mark.parametrize(("aspect", "value"), [("target", "b"), ("choices", ["b", "a"])])
def test_samples_are_paired_only_if_they_are_the_same(command, aspect, value):
    old = min(Path("arguments").iterdir())
    log = as_json(old)
    log["eval"]["task_args"]["prompt"] = "brief"
    assert "arguments ('prompt')" in command(f"compare {old} new", new=json.dumps(log)).err
    log["samples"][0][aspect] = value
    ran = command(f"compare {old} new", new=json.dumps(log))
    assert (ran.status, f"differ in the {aspect}" in ran.err) == (2, True)


def test_times_tokens_and_costs_can_be_gated(command, certified):
    log = as_json("ids.eval")
    for sample in log["samples"]:
        usage = {"total_tokens": 10, "total_cost": 0.25}
        sample |= {"total_time": 2.5, "model_usage": {"solver": usage, "grader": usage}}
    Path("f").write_text(json.dumps(log))
    for column, value in (("total_time", 2.5), ("total_tokens", 20), ("total_cost", 0.5)):
        assert certified("f", f"--loss {column} --range 0 50")["observed"] == pytest.approx(value)
        assert "is an amount" in command(f"certify f --loss {column}").err
    ran = command("certify f --loss total_time --quantile 0.5 --unit s --require 2")
    assert (ran.status, "Observed median loss  2.5" in ran.out) == (3, True)
    assert command("compare f f --value total_time --range 0 50").status == 0
    assert (read_results("ids.eval")["output_tokens"] > 0).all()
    log["samples"][0]["model_usage"]["grader"] = {"total_tokens": 10}
    assert "missing" in command("certify f --loss total_cost --range 0 1", f=json.dumps(log)).err


@pytest.mark.parametrize("path", ["own_mean.eval", "own_accuracy.eval", "lower_is_better"])
def test_a_released_record_is_recounted_as_it_was_made(command, path):
    ran = command(f"verify records/{Path(path).stem}.json {path} --json")
    assert (ran.status, ran.json["scope"]) == (0, "recounted")


# promptfoo


@pytest.mark.parametrize("path", ["promptfoo.json", "promptfoo.jsonl"])
def test_each_prompt_and_provider_is_a_model(command, certified, path):
    assert "holds 2 models" in command(f"certify {path}").err
    certificate = certified(path, "--where 'model=echo #0'")
    assert (certificate["n"], certificate["observed"]) == (3, pytest.approx(2 / 3))
    assert certified(path, "--by model --loss latencyMs --range 0 9000")["n"] == 3
    compared = command(f"compare {path} --json --out c").json
    assert (compared["certificate"]["n"], compared["certificate"]["observed"]) == (3, 1)
    assert command(f"verify c {path} --json").json["scope"] == "recounted"
    assert sorted(read_results(path).models) == ["echo #0", "echo #1"]


def test_promptfoos_counts_must_be_those_of_its_results(command):
    edit("promptfoo.json", lambda whole: whole["results"]["results"].pop())
    assert "states that 10 of 12" in command("certify promptfoo.json --by model").err


def test_tests_are_paired_only_if_their_assertions_are_the_same(command):
    line = "compare promptfoo.json promptfoo.jsonl --where promptIdx=0"
    assert command(line).status == 0
    edit("promptfoo.jsonl", lambda result: result["testCase"]["assert"].clear())
    assert "differ in the assertions" in command(line).err


def test_a_call_that_failed_is_not_fast(command):
    edit("promptfoo.jsonl", lambda result: result.update(failureReason=2 * (result["testIdx"] < 1)))
    line = "certify promptfoo.jsonl --by model --loss latencyMs --range 0 9000"
    assert "missing" in command(line).err
