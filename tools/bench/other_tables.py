"""The tables of docs/performance.md for a whole layer, the caches, the other encodings and the C API."""

from results import SIZES, Results, shown, table


def layer_table(cache: Results) -> str:
    def microseconds(element: str) -> list[str]:
        times = [cache.cases[f"qwen3_layer/{element}/{size}"]["fused_ns"] / int(size) / 1000 for size in SIZES]
        return [f"{element}: µs per token", *map(shown, times)]

    def over_floor(element: str) -> list[str]:
        ratios = [1 / cache.cases[f"qwen3_layer/{element}/{size}"]["floor"] for size in SIZES]
        return [f"{element}: over the floor", *map(shown, ratios)]

    shift = cache.row("ggml's shift of a `q8_0` cache, over posenc's", "shift_q8_0", "ggml", ("512", "8192"))
    rows = [row(element) for element in ("f32", "bf16") for row in (microseconds, over_floor)]
    rows.append(cache.row("ggml's step into `q8_0`, over posenc's", "qwen3_step", "ggml"))
    return table(["", *SIZES.values()], [*rows, [shift[0], "", "", *shift[1:]]])


def format_table(cache: Results) -> str:
    def cell(call: str, name: str) -> str:
        return "/".join(f"{cache.cases[f'{call}/{size}'][name]:.1f}" for size in (1, 32, 512))

    calls = ("rotate_into", "store", "load")
    names = ("f32", "bf16", "f8_e4m3", "f8_e4m3_unscaled", "i8", "q8_0", "q4_0", "f16_transposed")
    rows = [[f"`{name}`", *(cell(call, name) for call in calls)] for name in names]
    return table(["Cache", *(f"`{call}`" for call in calls)], rows)


def encoding_table(results: Results) -> str:
    elements = ("f32", "f16", "bf16")
    rows = [
        [label, *(shown(results.cases.get(case.format(element), {}).get(counter)) for element in elements)]
        for label, case, counter in (
            ("ALiBi", "bias/{}/64x1024", "alibi"),
            ("ALiBi, shuffled keys", "bias/{}/64x1024", "alibi_shuffled"),
            ("T5", "bias/{}/64x1024", "t5"),
            ("T5, shuffled keys", "bias/{}/64x1024", "t5_shuffled"),
            ("Shaw's key term", "shaw/{}/64x1024", "key_term"),
            ("Shaw's value term", "shaw/{}/64x1024", "value_term"),
            ("Learned, 1,024 rows", "learned/{}/1024x768", "learned"),
        )
    ]
    sinusoidal = shown(1 / results.cases["sinusoidal/f32/interleaved"]["floor"])
    return table(["", *elements], [*rows, ["Sinusoidal, 256 rows", sinusoidal, "–", "–"]])


def c_table(results: Results) -> str:
    rows = [
        results.row(label, f"c_apply/{model}", "c", ("f32", "bf16"))
        for label, model in (("32 + 8 heads of 128", "llama_3_8b"), ("9 + 3 heads of 64", "smollm2_135m"))
    ]
    return table(["`posenc_rope_apply` over C++, one token", "f32", "bf16"], rows)
