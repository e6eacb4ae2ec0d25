"""posenc.evaluate and its command. The judge of a perplexity is Transformers' own loss."""

import json
import math
import re
import shutil
import statistics
import subprocess
import sys
import xml.etree.ElementTree
from importlib import metadata

import pytest
import torch
import transformers
from reference import ROOT
from tiny_models import YARN, build

import posenc.torch
from posenc._evaluate_command import main
from posenc.evaluate import _perplexity, _runner, _study, evaluate

MODEL = ROOT / "examples" / "engine" / "model"
TEXT = (MODEL / "evaluation.txt").read_text()[:1100]
TOKENIZER = transformers.AutoTokenizer.from_pretrained(MODEL)
QUICK = ["--to", "256", "--tokens", "512", "--trials", "0"]

pytestmark = pytest.mark.filterwarnings("ignore::posenc.ModelWarning")


def load(folder=MODEL, **settings):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, **settings)


def tiny(family="llama", block=None, **settings):
    return build(family, block, transformers.AutoModelForCausalLM, vocab_size=256, **settings)


@torch.no_grad()
def losses(model, length, text=TEXT, opening=None):
    windows = torch.tensor(list(text.encode()[: len(text) // length * length])).view(-1, 1, length)
    if opening is not None:
        windows[..., 0] = opening
    return [model(window, labels=window).loss.item() for window in windows]


def judged(*arguments, **options):
    return pytest.approx(math.exp(statistics.fmean(losses(*arguments, **options))), rel=1e-4)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(TEXT)

    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def test_perplexity_is_transformers_own_loss(monkeypatch):
    monkeypatch.setattr(_runner, "_MOST_TOKENS_A_CHUNK", 271)  # Two short windows, or part of a long one.
    report = evaluate(load(), TOKENIZER, 384, text=TEXT, trials=0, progress=False)
    blocks = {
        "none": {"rope_type": "default"},
        "linear": {"rope_type": "linear", "factor": 3.0},
        "ntk": {"rope_type": "default", "rope_theta": 1e4 * 3 ** (32 / 30)},
        "dynamic": {"rope_type": "dynamic", "factor": 3.0},
        "yarn": {"rope_type": "yarn", "factor": 3.0, "original_max_position_embeddings": 128},
    }
    assert [method.name for method in report.methods] == list(blocks)
    for method in report.methods:
        judge = load(rope_parameters={"rope_theta": 1e4} | blocks[method.name])
        assert method.perplexity == {length: judged(judge, length) for length in (128, 256, 384)}
    a, b = losses(judge, 384)
    assert method.standard_error[384] == pytest.approx(math.exp((a + b) / 2) * abs(a - b) / 2, rel=1e-3)
    assert report.best.perplexity[384] == min(method.perplexity[384] for method in report.methods)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("gemma3_text", {"sliding_window": 20, "final_logit_softcapping": 2.0}),
        ("deepseek_v3", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    ],
)
def test_other_kinds_of_cache_and_an_opening_token(family, settings, monkeypatch):
    monkeypatch.setattr(_runner, "_MOST_TOKENS_A_CHUNK", 50)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, bos_token="<0x01>", add_bos_token=True)
    model = tiny(family, **settings).train()
    report = evaluate(model, tokenizer, 256, text=TEXT, methods=["yarn"], trials=0, progress=False)
    assert report.best.perplexity[256] == judged(tiny(family, YARN, **settings), 256, opening=1)
    assert model.training and losses(model.eval(), 256) == losses(tiny(family, **settings), 256)


def test_a_model_that_is_scaled_already_is_also_tried_as_it_is():
    model = tiny(block=YARN | {"factor": 2.0}, max_position_embeddings=128)
    methods = {one.name: one for one in evaluate(model, TOKENIZER, 256, text=TEXT, trials=0, progress=False).methods}
    assert methods["configured"].perplexity[256] == judged(model, 256)
    assert methods["none"].perplexity[256] == judged(tiny(), 256)
    assert methods["yarn"].perplexity[256] == judged(tiny(block=YARN), 256)


def test_a_default_method_that_the_family_cannot_take_is_left_out():
    model = tiny("phi3", original_max_position_embeddings=64)
    report = evaluate(model, TOKENIZER, 128, text=TEXT, trials=0, progress=False)
    assert [method.name for method in report.methods] == ["none", "ntk"] and "yarn was left out" in str(report)
    with pytest.raises(ValueError, match="cannot take the method yarn"):
        evaluate(model, TOKENIZER, 128, text=TEXT, methods=["yarn"])


def test_a_paired_test_tells_methods_apart():
    """With three windows, t must pass 4.303. Here it is 2 / sqrt(1 / 3), and then 3 / sqrt(1 / 3)."""
    assert not _perplexity.differ([10, 20, 30], [11, 22, 33])
    assert _perplexity.differ([10, 20, 30], [12, 23, 34])
    model = tiny()
    report = evaluate(model, TOKENIZER, 128, text=TEXT, methods=["none", "configured"], trials=0, progress=False)
    assert "cannot be told apart from configured" in report.recommendation


def test_retrieval_runs_under_each_scaling(monkeypatch, tmp_path):
    """A stand-in finds every key while the model is unscaled and within its window, and else the nearest only."""
    model = tiny(max_position_embeddings=256)

    def answers(runner, text, questions):
        is_scaled = model.model.rotary_emb(torch.zeros(1), torch.zeros(1, 1))[0].max() > 1
        for question, _ in questions:
            distance = len(text) - bytes(text).index(bytes(question))
            yield distance < 95 if is_scaled else len(text) < 256

    monkeypatch.setattr(_runner.Runner, "answers", answers)
    report = evaluate(model, TOKENIZER, 512, text=TEXT, methods=["yarn"], keys=[1], trials=2, progress=False)
    (task,) = report.as_dict()["retrieval"]
    assert task["found"]["none"] == {"256": [2, 2, 2, 2], "512": [0, 0, 0, 0]}
    assert task["found"]["yarn"]["512"] == [2, 0, 0, 0] and task["effective_window"] == {"none": 256, "yarn": 128}
    assert "The effective window is" in str(report) and "reaches back only 128" in report.recommendation
    report.plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["none", "linear", "ntk", "dynamic", "yarn", "longrope"])
def test_plain_transformers_gives_the_perplexity_of_the_written_config(method, command, tmp_path, monkeypatch):
    monkeypatch.setattr(_study, "_POPULATION", 4)
    monkeypatch.setattr("posenc.evaluate._plan._LEAST_SEARCH_TOKENS", 1)
    (tmp_path / "long").mkdir()
    shutil.copy(MODEL / "model.safetensors", tmp_path / "long")
    options = ["--methods", method, "--search-rounds", 0, "--trials", 0, "--json", "-o", "long"]
    report = json.loads(command(MODEL, "--to", 512, "--text", "text.txt", *options).out)
    assert report["best"] == method
    judge = load(tmp_path / "long")
    assert report["methods"][0]["perplexity"] == {str(length): judged(judge, length) for length in (128, 256, 512)}


def test_the_defaults_print_a_table_a_recommendation_and_a_plot(command, tmp_path):
    printed = command(MODEL, "--to", 256, "--tokens", "1k", "--plot", "plot.svg")
    words = " ".join(printed.out.split())
    assert re.search(r"windows 8 4 none [\d.]+ \+- [\d.]+ .* yarn .* Recommendation: Use ", words)
    assert "may have seen it" in words and "one key tells nothing: the unscaled model cannot" in words
    assert "left" in printed.err
    texts = " ".join(xml.etree.ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert "yarn" in texts and "Retrieval with one key" in texts


def test_a_text_saved_on_windows_gives_the_same(command, tmp_path):
    (tmp_path / "windows.txt").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    a, b = (command(MODEL, *QUICK, "--methods", "none", "--text", name).out for name in ("text.txt", "windows.txt"))
    assert a == b and "may have seen" not in a


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["model", "--to", 128], "within the trained window of 128"),
        (["model", "--to", "1k", "--text", "text.txt"], "too short: it has 1,100 tokens.*2,048"),
        (["model", "--to", 256, "--tokens", 500], "budget of 500 tokens is too small"),
        (["model", "--to", 256, "--methods", "cubic"], "no method 'cubic'"),
        (["model", "--to", 256, "--text", "missing.txt"], "missing.txt"),
        (["model", "--to", 256, "--text", "utf16.txt"], "not UTF-8"),
        (["model", "--to", 256, "--plot", "plot.gif"], "must end in .svg"),
        (["model", "--to", 256, "-o", "text.txt"], "text.txt"),
        (["model", "--to", 256, "-o", "model"], "config.json"),
        (["model", "--to", 256, "--device", "abacus"], "device abacus"),
        (["model/config.json", "--to", 256], "is a file"),
        (["bare", "--to", 256], "no tokenizer"),
        (["gpt2", "--to", 4096], "cannot patch this gpt2"),
        (["gptj", "--to", 4096], "gptj"),
        (["model", "--to", 256], "weights of model cannot be loaded"),
    ],
)
def test_errors_name_the_cause_before_the_weights_are_needed(arguments, cause, command, tmp_path):
    shutil.copytree(MODEL, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    shutil.copytree(MODEL, tmp_path / "bare", ignore=shutil.ignore_patterns("*.safetensors", "tokenizer*"))
    for family in ("gpt2", "gptj"):
        transformers.AutoConfig.for_model(family).save_pretrained(tmp_path / family)
    (tmp_path / "utf16.txt").write_text(TEXT, encoding="utf-16")
    printed = command(*arguments, status=2)
    assert re.search(cause, printed.err) and not printed.out
    assert (tmp_path / "text.txt").read_text() == TEXT


def test_a_family_and_an_ignored_key_reach_the_reader(command, tmp_path):
    folder = shutil.copytree(MODEL, tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(json.loads((MODEL / "config.json").read_text()) | {"rope_x": 2}))
    command(folder, *QUICK, "--methods", "yarn", "--as", "llama", "--ignore-key", "rope_x", "-o", "long.json")
    assert json.loads((tmp_path / "long.json").read_text())["rope_x"] == 2
    assert "no-such" in command(MODEL, *QUICK, "--as", "no-such", status=2).err
    model = load(folder)
    with posenc.torch.patch(model, posenc.Linear(2), family="llama", ignored_keys=["rope_x"]):
        model.save_pretrained(tmp_path / "saved")
    assert load(tmp_path / "saved").config.rope_parameters["factor"] == 2


def test_a_models_own_code_runs_only_if_asked(command, tmp_path):
    folder = shutil.copytree(MODEL, tmp_path / "model")
    own = {"auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(json.loads((MODEL / "config.json").read_text()) | own))
    (folder / "own.py").write_text("raise ValueError('its own code ran')")
    command(folder, *QUICK, "--methods", "none")
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
        patched.syspath_prepend(tmp_path / "modules")
        assert "its own code ran" in command(folder, *QUICK, "--trust-remote-code", status=2).err


@pytest.mark.parametrize(
    ("failure", "status", "cause"),
    [(KeyboardInterrupt(), 130, "interrupted"), (torch.OutOfMemoryError("CUDA"), 2, "not enough memory on cpu")],
)
def test_a_run_that_is_cut_short_prints_what_is_finished(failure, status, cause, command, monkeypatch, tmp_path):
    calls, real = iter(range(2)), _runner.Runner.losses

    def fails_on_the_second_method(runner, windows):
        if next(calls, None) is None:
            raise failure
        return real(runner, windows)

    monkeypatch.setattr(_runner.Runner, "losses", fails_on_the_second_method)
    printed = command(MODEL, *QUICK, "--text", "text.txt", "--json", "-o", "long.json", status=status)
    report = json.loads(printed.out)
    assert [method["name"] for method in report["methods"]] == ["none"] and not report["complete"]
    assert report["methods"][0]["perplexity"]["256"] == judged(load(), 256, TEXT[:512])
    assert cause in printed.err and not (tmp_path / "long.json").exists()


def test_a_cache_larger_than_the_memory_is_refused():
    with pytest.raises(MemoryError, match="they take 2,049 GiB"):  # 4 layers of 2 heads of 32 floats, twice.
        _runner.Runner(load(), None).check_memory(2**30)


def test_the_command_is_installed_and_its_help_needs_no_pytorch():
    (entry,) = metadata.entry_points(group="console_scripts", name="posenc-evaluate")
    assert entry.load() is main
    script = "import sys; sys.modules['torch'] = None; from posenc._evaluate_command import main; main(['--help'])"
    assert "--methods" in subprocess.check_output([sys.executable, "-c", script], text=True)


@pytest.mark.parametrize("page", ["evaluate.md", "transformers.md"])
def test_the_manuals_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    examples = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert examples
    exec(compile("\n".join(examples), page, "exec"), {})
