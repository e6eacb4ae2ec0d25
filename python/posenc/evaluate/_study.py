"""Measures each method on a model that is loaded."""

import contextlib
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import torch
from tqdm import tqdm

import posenc
import posenc.torch
from posenc.evaluate._perplexity import Scorer
from posenc.evaluate._plan import Corpus, Options, Plan
from posenc.evaluate._report import Method, Report, Retrieval
from posenc.evaluate._retrieval import haystacks, keys_found
from posenc.evaluate._runner import Runner
from posenc.torch._tables import fixed_at

_POPULATION = 16  # Of the LongRoPE search. Each round keeps half as many, and tries as many new ones.


def evaluate(
    model: Any,
    tokenizer: Any,
    length: int,
    *,
    text: str | None = None,
    methods: Sequence[str] | None = None,
    tokens: int | None = None,
    trained_length: int | None = None,
    keys: Sequence[int] = Options.keys,
    trials: int = Options.trials,
    retrieve: Sequence[str] | None = None,
    search_rounds: int = Options.search_rounds,
    family: str | None = None,
    ignored_keys: Sequence[str] = (),
    progress: bool = True,
) -> Report:
    """Measures a causal language model under each scaling for a window of `length` tokens, and leaves it as it was.

    text: the text itself; by default a packaged one, which the model may have seen.
    methods: by default none, linear, ntk, dynamic and yarn. Also ntk_by_parts, llama3, longrope, which is searched
        for in `search_rounds` rounds, and configured, which is the model as it is.
    tokens: the most to score at each length; by default four windows, and at least 32,768.
    trained_length: the window that the scalings start from, if the config does not have it right.
    keys, trials: retrieval has a task for each count of keys in a text, and asks for `trials` keys at each depth.
    retrieve: the methods whose retrieval is measured; by default the unscaled model and the best method.
    family, ignored_keys: as for `posenc.read`.

    Raises ValueError, before any long work, for a text that is too short, a model that cannot be patched or a length
    within the trained window. A MemoryError or a KeyboardInterrupt has what was finished as `report`.
    """
    if not isinstance(text, str | None):
        raise TypeError(f"text is a {type(text).__name__}; it must be the text itself, as a str")
    options = Options(
        text, methods, tokens, trained_length, keys, trials, retrieve, search_rounds, family, ignored_keys
    )
    posenc.torch.patch(model, **options.reading).undo()
    plan = Plan(model.config.to_json_string(), length, options)
    corpus = Corpus(plan, tokenizer, model.config.get_text_config().vocab_size)
    return Study(model, tokenizer, plan, corpus).run(progress)


def is_lack_of_memory(error: BaseException) -> bool:
    """On a CPU and on MPS, PyTorch raises a plain RuntimeError."""
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(one in str(error) for one in words)


class Study:
    def __init__(self, model: Any, tokenizer: Any, plan: Plan, corpus: Corpus) -> None:
        self.model, self.tokenizer, self.plan, self.corpus = model, tokenizer, plan, corpus
        self.scorer = Scorer(corpus.scored)
        self.report = Report(
            trained_length=plan.trained,
            lengths=plan.lengths,
            tokens=len(corpus.scored),
            is_packaged_text=plan.options.text is None,
            baseline=Method(plan.baseline, None),
            methods=[Method(name, extended) for name, extended in plan.methods.items()],
            skipped=plan.skipped,
        )
        config = model.config.get_text_config()
        weights = sum(part.numel() for part in model.parameters())
        self._attention_cost = config.num_hidden_layers * config.hidden_size / weights

    def run(self, progress: bool) -> Report:
        in_training = [module for module in self.model.modules() if module.training]
        self.model.eval()
        self.bar = tqdm(
            total=self._perplexity_work() + self._retrieval_work(),
            disable=not progress,
            bar_format="{percentage:3.0f}%|{bar:20}| {elapsed} done, about {remaining} left  {desc}",
            mininterval=0.2 if sys.stderr.isatty() else 10,
            smoothing=0,
        )
        try:
            with self.bar, torch.no_grad():
                Runner(self.model, None).check_memory(self.plan.target)
                self._measure_perplexity()
                self._measure_retrieval()
                self.bar.total = self.bar.n = 1  # The estimate counted tests that proved needless.
            self.report.is_complete = True
            return self.report
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["report"] = self.report
            raise
        except (MemoryError, RuntimeError) as error:
            if not is_lack_of_memory(error):
                raise
            lack = MemoryError(
                f"there is not enough memory on {self.model.device} for the weights and the KV cache of "
                f"{self.plan.target:,} tokens. Try a shorter target, or a 16-bit dtype. {error}"
            )
            vars(lack)["report"] = self.report
            raise lack from error
        finally:
            for module in in_training:
                module.training = True

    def _work(self, tokens: int, length: int) -> int:
        """For tokens spread over a window of `length`, in units of one token's way through the weights."""
        return int(tokens * (1 + self._attention_cost * length))

    def _perplexity_work(self) -> int:
        longest: dict[tuple[Hashable, int], int] = {}
        for method in self.report.methods:
            for length in self.plan.lengths:
                angles = "longrope" if method.name == "longrope" else self._angles(method, length)
                longest.update({(angles, start): length for start in self.scorer.starts(length)})
        candidates = _POPULATION * (self.plan.options.search_rounds + 1)
        search = self._work(candidates * len(self.corpus.searched), self.plan.target)
        return search + sum(self._work(length, length) for length in longest.values())

    def _retrieval_work(self) -> int:
        options = self.plan.options
        texts = sum(-(-Retrieval.depths * options.trials // keys) for keys in set(options.keys))
        methods = 2 if self.plan.retrieve is None else len(self.plan.retrieve)
        return texts * methods * sum(self._work(length, length) for length in self.plan.lengths)

    def _angles(self, method: Method, length: int) -> Hashable:
        layers = (method.extended.model if method.extended else self.plan.positions).layers
        return tuple((fixed_at(layer.rope, length).frequencies, layer.softmax_scale_factor) for layer in layers)

    @contextlib.contextmanager
    def _running(self, scaling: Any, length: int, task: str) -> Iterator[Runner]:
        """The scaling is pinned, so that the chunks of a window give what one call on all of it would."""

        def on_tokens(count: int, position: int) -> None:
            self.bar.update(min(self._work(count, 2 * position), self.bar.total - self.bar.n))

        self.bar.set_description_str(f"{task} at {length:,}", refresh=False)
        with posenc.torch.patch(self.model, scaling, length=length, **self.plan.options.reading):
            yield Runner(self.model, self.corpus.opening, on_tokens)

    def _score(self, method: Method, length: int) -> None:
        with self._running(method.extended, length, method.name) as runner:
            method.losses[length] = self.scorer.window_losses(runner, self._angles(method, length), length)

    def _measure_perplexity(self) -> None:
        for method in self.report.methods:
            if method.name == "longrope":
                method.extended = self.plan.with_scaling(self._search())
            for length in reversed(self.plan.lengths):  # A lack of memory shows at once, and short windows share.
                self._score(method, length)
        self._score(self.report.baseline, self.plan.trained)

    def _search(self) -> posenc.LongRope:
        plan = self.plan
        windows = torch.tensor(self.corpus.searched, device="cpu").view(-1, plan.target)

        def loss(policy: posenc.LongRope) -> float:
            with self._running(policy, plan.target, "LongRoPE search") as runner:
                return runner.losses(windows).mean().item()

        half = _POPULATION // 2
        return posenc.search_long_rope(
            loss,
            dim=plan.layer.rope.dim,
            base=plan.layer.base,
            trained_length=plan.trained,
            length=plan.target,
            population=_POPULATION,
            rounds=plan.options.search_rounds,
            survivors=half,
            mutants=half,
            crossovers=half,
            progress=False,
        ).policy

    def _measure_retrieval(self) -> None:
        plan, report = self.plan, self.report
        known = {method.name: method for method in (report.baseline, *report.methods)}
        names = plan.retrieve
        if names is None:
            names = [plan.baseline, *([report.best.name] if report.best else [])]
        for keys in dict.fromkeys(plan.options.keys if plan.options.trials else ()):
            task = Retrieval(keys, plan.options.trials, plan.baseline, plan.trained)
            report.retrieval.append(task)
            self._retrieve(task, report.baseline, plan.trained)
            for name in names if task.is_informative else ():
                for length in plan.lengths:
                    self._retrieve(task, known[name], length)

    def _retrieve(self, task: Retrieval, method: Method, length: int) -> None:
        if length in task.found.get(method.name, {}):
            return
        texts = haystacks(self.tokenizer, self.corpus.scored, length, task.keys, task.trials)
        if not texts:
            task.fits = False
            return
        with self._running(method.extended, length, f"retrieval, {method.name}") as runner:
            found = keys_found(runner, texts)
        task.found.setdefault(method.name, {})[length] = found
