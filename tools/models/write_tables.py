"""Write what can be measured in Transformers into the records of families, wrappers and towers.

Usage: python write_tables.py    (after the sweeps; `./dev families` runs it all)

It sets the measured members of each record, adds a record for each new model type of the sweep, and keeps the typed
members. It then lists the model types that the tables neither read nor refuse.
"""

from __future__ import annotations

import json
import math
import re
from typing import Any

import transformers
from generate import DATA, Json
from sweep import compact, families
from tables import MODELS, Row, Table, braced, number, parse, quoted, wrapped
from transformers import CONFIG_MAPPING, AutoConfig

FAMILIES = "families/transformers.hpp"
SIZES = {
    "hidden": "hidden_size",
    "heads": "num_attention_heads",
    "layers": "num_hidden_layers",
    "length": "max_position_embeddings",
}
WELL_KNOWN = {"deepseek_v3", "gemma4_text", "llama", "olmo2", "qwen3", "qwen3_next"}
FORMS = re.compile(r"(// The forms of attention.*?\n)(.*?)(\n// clang-format|\ninline constexpr Family)", re.DOTALL)


def put(row: Row, member: str, value: Any, usual: Any = None) -> None:
    """Leaves out a member that has its usual value."""
    row.pop(member, None)
    if value is not None and value != usual:
        row[member] = value if isinstance(value, str) else str(value).lower() if type(value) is bool else str(value)


def members(row: Row, member: str) -> Row:
    """Of a member that is a struct, written out or named."""
    text = row.get(member, "{}")
    if not text.startswith("{"):
        text = re.findall(rf" {text}(\{{.*?\}});", (MODELS / "families/row_parts.hpp").read_text(), re.DOTALL)[0]
    return parse(text)


def default_config(name: str) -> Any:
    try:
        return CONFIG_MAPPING[name]()
    except Exception:  # It has no complete defaults, but its class has the sizes.
        return CONFIG_MAPPING[name]


def setting(config: Any, key: str) -> Any:
    return vars(config).get(config.attribute_map.get(key, key), vars(config).get(key))


def measure_sizes(row: Row, config: Any) -> None:
    own_keys = members(row, "keys")
    for member, key in SIZES.items():
        value = setting(config, own_keys.get(member, key).strip('"')) or setting(config, key)
        if isinstance(value, int):
            put(row, member, value)
    # The class has None for a width that follows from the other sizes.
    declared = config if isinstance(config, type) else type(config)
    width = getattr(declared, own_keys.get("head_dim", "head_dim").strip('"'), None)
    if isinstance(width, int) and "latent" not in row and not setting(config, "kv_lora_rank"):
        put(row, "head_dim", width)


def measure_rotation(row: Row, config: Any, rotation: Json) -> None:
    block = setting(config, "rope_parameters") or {}
    if "rope_theta" in block and "default_block" not in row:
        put(row, "base", number(block["rope_theta"]), "1e4")
    put(row, "pairing", "interleaved" if rotation["stride"] == 1 else None)


def norm_text(norm: Json) -> str:
    row = {"form": norm["form"]}
    put(row, "weight_offset", number(norm["weight_offset"]), "0")
    put(row, "has_weights", norm["has_weights"], True)
    put(row, "after_rotation", norm["after_rotation"], False)
    put(row, "across_heads", norm["across_heads"], False)
    put(row, "per_head", norm.get("per_head"))
    return braced(row)


def measure_attention(row: Row, config: Any, runs: list[tuple[Json, str, Json]]) -> Row:
    """Sets the row's defaults, and gives the form. A run has the config, the changed key and the first attention."""
    usual = runs[0][2]
    changed = {key: (fields[key], result) for fields, key, result in reversed(runs) if key in fields}
    form: Row = {}
    switch = next(
        (
            key
            for key, (_, result) in changed.items()
            if ("q_norm" in result) != ("q_norm" in usual) and "eps" not in key
        ),
        None,
    )
    normed = usual if "q_norm" in usual or switch is None else changed[switch][1]
    if "q_norm" in normed:
        form["qk_norm"] = norm_text(normed["k_norm"])
        if "v_norm" in normed:
            form["v_norm"] = norm_text(normed["v_norm"])
        put(form, "norm_switch", switch and quoted(switch))
        put(form, "norms_by_default", "q_norm" in usual, True)
    name = "q_norm" if "q_norm" in normed else "latent_norm"
    if name in normed:
        follows = [key for key, (_, result) in changed.items() if "eps" in key and name in result]
        put(form, "epsilon_key", quoted(follows[0] if follows else ""), '"rms_norm_eps"')
    put(row, "epsilon", number(normed[name]["epsilon"]) if name in normed else None, "1e-6")

    groups = "num_key_value_heads" in changed and "kv_rank" not in usual
    put(form, "groups_heads", groups, True)
    declared = getattr(type(config), "num_key_value_heads", None)
    put(row, "kv_heads", usual["kv_heads"] if groups and isinstance(declared, int) else None)

    root = usual["head_dim"] ** -0.5
    is_fixed = usual["softmax_scale"] == 1
    for key, (value, result) in changed.items():
        if isinstance(value, bool) or not value or result["head_dim"] != usual["head_dim"]:
            continue
        for member, scale in {"scale_key": value, "divisor_key": value**-0.5, "gain_key": value * root}.items():
            if result["softmax_scale"] != usual["softmax_scale"] and math.isclose(
                result["softmax_scale"], scale, rel_tol=1e-5
            ):
                form[member] = quoted(key)
                is_fixed = member != "gain_key" and getattr(type(config), key, None) is not None
    if is_fixed:
        form["scale"] = number(usual["softmax_scale"])
    elif "kv_rank" not in usual:  # Under MLA, the rest is the scaling's.
        put(
            form,
            "gain",
            number(float(f"{usual['softmax_scale'] / root:.7g}"))
            if not math.isclose(usual["softmax_scale"], root, rel_tol=1e-5)
            else None,
        )
    return form


def measure_latent(row: Row, config: Any) -> None:
    keys = {"plain": "qk_nope_head_dim", "rotated": "qk_rope_head_dim", "value": "v_head_dim"}
    keys |= {"q_rank": "q_lora_rank", "kv_rank": "kv_lora_rank"}
    latent = {member: str(setting(config, key)) for member, key in keys.items() if setting(config, key)}
    put(latent, "switchable", members(row, "latent").get("switchable"))
    row |= {"head": "mla", "latent": braced(latent)}


def write_families(swept: dict[str, str], refused: set[str]) -> set[str]:
    table = Table(FAMILIES, "transformers_families")
    rows = {row["name"].strip('"'): row for row in table.rows}
    sweep, recorded = (json.loads((DATA / name).read_text()) for name in ("sweep.json", "attention.json"))
    rotations: Json = {}
    for family, _, _, _, cycle in reversed(sweep["runs"]):
        for rotation in (sweep["rotations"][index] for index in cycle):
            if rotation["pairs"]:
                rotations[swept[family]] = rotation
    forms: dict[str, str] = {}
    # Each form is named after the first family that has it.
    for name in sorted({*rows, *swept.values()} - refused, key=lambda name: (name not in WELL_KNOWN, name)):
        row, config = rows.setdefault(name, {"name": quoted(name)}), default_config(name)
        runs = [
            (fields, key, recorded["attentions"][next(index for index in layers if index is not None)])
            for fields, key, layers in recorded["runs"]
            if fields["model_type"] == name
        ]
        if setting(config, "kv_lora_rank") and setting(config, "qk_nope_head_dim"):
            measure_latent(row, config)
        measure_sizes(row, config)
        if name in rotations:
            measure_rotation(row, config, rotations[name])
        form = braced(measure_attention(row, config, runs)) if runs else None
        put(row, "attention", form and forms.setdefault(form, "as_" + re.sub("_text$", "", name)))
    table.rows = [rows[name] for name in sorted(rows)]
    table.save()
    declarations = "".join(
        wrapped(f"inline constexpr AttentionForm {name}{form};", "    ") for form, name in forms.items()
    )
    table.path.write_text(FORMS.sub(lambda found: found[1] + declarations + found[3], table.path.read_text()))
    return set(rows)


def default_text(spec: Any) -> str | None:
    """The settings in which a wrapper's default text model differs from its family's defaults."""
    keys = [*SIZES.values(), "head_dim", "num_key_value_heads", "rope_parameters", "sliding_window"]
    usual, own = CONFIG_MAPPING[spec.model_type](), CONFIG_MAPPING[spec.model_type](**spec.init_kwargs)
    differences = {key: setting(own, key) for key in keys if setting(own, key) != setting(usual, key)}
    if differences and "head_dim" in spec.init_kwargs:  # It may not follow from the other sizes.
        differences["head_dim"] = own.head_dim
    if (block := differences.pop("rope_parameters", None)) is not None:
        differences["rope_theta"] = block["rope_theta"]
    return f'R"({json.dumps(differences)})"' if differences else None


def write_wrappers(swept: dict[str, str], known: set[str], refused: set[str]) -> set[str]:
    table = Table("families/wrappers.hpp", "transformers_wrappers")
    rows = {name: dict(row) for row in table.rows for name in row.pop("names").strip('"').split()}
    for name in CONFIG_MAPPING:
        spec: Any = getattr(CONFIG_MAPPING[name], "sub_configs_defaults", {}).get("text_config")
        text = getattr(spec, "model_type", None)
        if text in known and name not in known | refused and (name in rows or name in swept):
            row = rows.setdefault(name, {})
            row["text"] = quoted(text)
            put(row, "any_text", "any_text" in row or spec.config_class is AutoConfig, False)
            if name in swept and getattr(spec, "init_kwargs", None):
                put(row, "default_text", default_text(spec))
    alike: dict[str, list[str]] = {}
    for name in sorted(rows):
        alike.setdefault(compact(sorted(rows[name].items())), []).append(name)
    table.rows = [{"names": quoted(" ".join(names)), **rows[names[0]]} for names in alike.values()]
    table.save()
    return set(rows)


def write_towers() -> None:
    table = Table("vision/tower_table.hpp", "tower_families")
    for row in table.rows:
        if (name := row["name"].strip('"')) in CONFIG_MAPPING:
            config = default_config(name)
            put(row, "width", setting(config, row.get("width_key", "hidden_size").strip('"')))
            put(row, "heads", setting(config, "num_heads") or setting(config, "num_attention_heads"))
            put(row, "patch_size", setting(config, "patch_size"))
            if "image_size" in row:
                put(row, "image_size", setting(config, "image_size"))
    table.save()


def main() -> None:
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    refusals = (MODELS / "config/refusal_table.hpp").read_text()
    refused = {
        name for names in re.findall(r'\{((?:"[^"]*"\s*)+),', refusals) for name in names.replace('"', " ").split()
    }
    swept = families()
    known = write_families(swept, refused)
    known |= write_wrappers(swept, known, refused)
    write_towers()
    mapping = transformers.models.auto.modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    print("language models that are neither read nor refused:", sorted({*mapping, *swept} - known - refused))


if __name__ == "__main__":
    main()
