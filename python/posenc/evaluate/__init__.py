"""Finds the scaling that works for a Transformers model, and how far the model really reads.

    report = posenc.evaluate.evaluate(model, tokenizer, 32768)
    print(report)
    posenc.torch.patch(model, report.best.extended)

The `posenc-evaluate` command does the same for a folder or a hub id. Without a text of yours, both use Genesis to
2 Kings of the King James Bible (1611), which is in the public domain, as Debian's bible-kjv package prints it.
"""

from posenc.evaluate._report import Method, Report, Retrieval
from posenc.evaluate._study import evaluate

__all__ = ["Method", "Report", "Retrieval", "evaluate"]
