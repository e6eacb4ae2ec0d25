"""The readers, prompts, diff and extend."""

import copy
import json
import pickle
import warnings

import gguf
import numpy as np
import pytest
import transformers
from reference import DATA, close, geometric

import posenc

CASES = sorted((DATA / "models" / "cases").glob("*.json"))
PROMPTS = json.loads((DATA / "multimodal" / "prompts.json").read_text())["cases"]
LLAMA = {
    "model_type": "llama",
    "hidden_size": 256,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "max_position_embeddings": 2048,
    "rope_theta": 50000.0,
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "modèle").mkdir()
    (tmp_path / "modèle" / "config.json").write_text(json.dumps(LLAMA))
    return tmp_path / "modèle"


@pytest.fixture
def gguf_file(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    writer.add_block_count(2)
    writer.add_embedding_length(256)
    writer.add_head_count(4)
    writer.add_context_length(2048)
    writer.add_rope_freq_base(50000.0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return tmp_path / "model.gguf"


def test_reads_a_folder_a_file_a_dict_and_gguf(folder, gguf_file):
    for model in (posenc.read(folder), posenc.read(str(folder / "config.json")), posenc.read_json(LLAMA)):
        assert (model.family, model.trained_length, len(model.layers)) == ("llama", 2048, 2)
        assert model.layers[1].rope.for_length(9) == posenc.Rope(64, 50000)
    assert posenc.read(gguf_file).layers[0].rope.layout.pairing == "interleaved"
    assert posenc.read(gguf_file).layers[0].rope.frequencies.values == pytest.approx(geometric(64, 50000))


@pytest.mark.filterwarnings("ignore::posenc.ModelWarning")
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_published_config_matches_transformers_after_pickling(path):
    case = json.loads(path.read_text())
    dropped = ["rope_theta", "partial_rotary_factor"] if path.stem == "gpt-neox-ignored-keys" else []
    layers = pickle.loads(pickle.dumps(posenc.read_json(case["config"], ignored_keys=dropped).layers))
    assert layers
    for check in case["checks"]:
        if check.get("rotary_dim"):
            rope = layers[check["layer"]].rope.for_length(check["sequence_length"])
            assert rope.frequencies.values == pytest.approx(check["inverse_frequencies"], rel=1e-5)
            assert rope.frequencies.magnitude == pytest.approx(check["attention_factor"])
            assert rope.layout.pairing == check["pairing"]


@pytest.mark.filterwarnings("ignore::posenc.ModelWarning")
@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "qwen", "kv_channels": 64, "seq_length": 2048, "use_dynamic_ntk": True},
        {"model_type": "new", "position_embedding_type": "rope", "rope_scaling": {"type": "ntk", "factor": 2.0}},
        {"model_type": "nanochat"},
    ],
    ids=lambda config: config["model_type"],
)
def test_a_policy_that_only_a_reader_makes_is_pickled_too(config):
    rope = posenc.read_json(config).layers[0].rope
    assert "_" in repr(rope.scaling)
    assert pickle.loads(pickle.dumps(rope)).for_length(9000).frequencies == rope.for_length(9000).frequencies


def test_warnings_become_python_warnings():
    config = LLAMA | {"rope_scaling": {"rope_type": "linear", "factor": 2, "beta_fast": 3}}
    with pytest.warns(posenc.ModelWarning, match="beta_fast") as caught:
        model = posenc.read_json(config)
    assert [str(warning.message) for warning in caught] == model.warnings
    assert caught[0].filename == __file__
    with warnings.catch_warnings(), pytest.raises(posenc.ModelWarning):
        warnings.simplefilter("error")
        posenc.read_json(config)


def test_a_given_scaling_replaces_the_files(folder):
    rope = posenc.read(folder, scaling={"rope_type": "linear", "factor": 4}).layers[0].rope
    assert rope.frequencies.values == pytest.approx(geometric(64, 50000) / 4)


def test_bad_files(folder):
    with pytest.raises(ValueError, match="missing"):
        posenc.read(folder / "missing")
    with pytest.raises(TypeError):
        posenc.read(5)
    (folder / "config.json").write_bytes(b'{"model_type": "\xff')
    with pytest.raises(ValueError, match="config.json"):
        posenc.read(folder)
    with pytest.raises(ValueError, match="no_such_model"):
        posenc.read_json({"model_type": "no_such_model"})


def test_added_encodings_are_keyword_arguments():
    assert (
        len(
            posenc.Alibi(
                **posenc.read_json({"model_type": "bloom", "n_head": 12, "hidden_size": 96}).added.alibi
            ).slopes
        )
        == 12
    )
    t5 = posenc.read_json({"model_type": "t5"})
    assert posenc.RelativeBuckets(**t5.encoder.buckets).bucket(1) == 17
    assert posenc.RelativeBuckets(**t5.added.buckets).bucket(1) == 0
    assert posenc.Learned(np.zeros((1024, 8), np.float32), **posenc.read_json({"model_type": "gpt2"}).added.learned)
    assert posenc.Sinusoidal(**posenc.read_json({"model_type": "m2m_100"}).added.sinusoidal).dim == 1024


@pytest.mark.filterwarnings("ignore::posenc.ModelWarning")
@pytest.mark.parametrize("case", PROMPTS, ids=lambda case: case["config"]["model_type"])
def test_prompts_match_each_familys_own_code(case):
    kinds = {"text": posenc.Text, "image": posenc.Image, "video": posenc.Video, "audio": posenc.Audio}
    model = posenc.read_json(case["config"])
    fractional = model.prompt_rule.fractional
    for prompt in case["prompts"]:
        coordinates, following = model.prompt_positions([kinds[kind](*sizes) for kind, *sizes in prompt["segments"]])
        tolerance = following * 2**-21 if fractional else 0  # Qwen3-Omni's code adds up in float32.
        assert (coordinates.dtype, type(following)) == ((np.float64, float) if fractional else (np.int64, int))
        close(coordinates, np.reshape(prompt["coordinates"], (model.prompt_rule.axes, -1)), tolerance)
        assert abs(following - prompt["next_position"]) <= tolerance


def test_bad_prompts():
    model = posenc.read_json({"model_type": "qwen2_vl"})
    with pytest.raises(ValueError, match=r"prompt\[1\]"):
        model.prompt_positions([posenc.Text(5), posenc.Image(rows=-4, columns=6)])
    with pytest.raises(TypeError):
        model.prompt_positions(["five words"])


def test_a_vision_tower_merges_patches_in_blocks():
    rows, columns = posenc.read_json({"model_type": "qwen2_vl", "vision_config": {}}).vision.patch_coordinates(
        posenc.Grid(2, 4)
    )
    assert (rows.tolist(), columns.tolist()) == ([0, 0, 1, 1, 0, 0, 1, 1], [0, 1, 0, 1, 2, 3, 2, 3])


def test_diff(folder, gguf_file):
    assert posenc.diff(folder, gguf_file).same
    found = posenc.diff(folder, posenc.read_json(LLAMA | {"rope_theta": 1e4}))
    assert not found.same and "frequencies" in str(found)
    assert [(one.subject, one.layers) for one in found.differences] == [("frequencies", [0, 1])]
    with pytest.raises(TypeError, match="paths"):
        posenc.diff(folder, LLAMA)


@pytest.mark.filterwarnings("ignore::posenc.ModelWarning")
def test_extend_writes_what_transformers_loads(folder):
    extended = posenc.extend(folder, 8192)
    assert json.loads((folder / "config.json").read_text()) == LLAMA
    assert json.loads(posenc.extend_json(LLAMA, 8192, "yarn").text) == json.loads(extended.text)
    config = transformers.LlamaConfig.from_dict(json.loads(extended.text))
    theirs = transformers.models.llama.modeling_llama.LlamaRotaryEmbedding(config).inv_freq.tolist()
    assert theirs == pytest.approx(posenc.Rope(64, 50000, posenc.Yarn(4, 2048)).frequencies.values, rel=1e-5)
    assert (extended.model.trained_length, extended.model.configured_length) == (2048, 8192)
    with pytest.raises(ValueError, match="1,?024"):
        posenc.extend(folder, 1024)


def test_a_layers_attention():
    gemma = posenc.read_json({"model_type": "gemma4_text", "num_hidden_layers": 12, "num_kv_shared_layers": 6}).layers
    assert (gemma[0].q_heads, gemma[0].kv_heads, gemma[0].softmax_scale) == (8, 4, 1)
    assert isinstance(gemma[0].v_norm, posenc.RmsNorm) and gemma[0].shares_cache_of is None
    assert (gemma[11].shares_cache_of, gemma[11].k_norm) == (5, None)
    deepseek = posenc.read_json({"model_type": "deepseek_v3"}).layers[0]
    assert (deepseek.kv_lora_rank, deepseek.qk_nope_head_dim, deepseek.v_head_dim) == (512, 128, 128)
    with pytest.raises(ValueError, match="has not checked the attention of internlm2"):
        _ = posenc.read_json({"model_type": "internlm2"}).layers[0].q_norm


def test_an_unread_key_is_an_error_unless_it_is_named():
    with pytest.raises(ValueError, match=r"rope_ratio is 8.*ignored_keys"):
        posenc.read_json(LLAMA | {"rope_ratio": 8})
    assert posenc.read_json(LLAMA | {"rope_ratio": 8}, ignored_keys=["rope_ratio"]).warnings == []


def test_reads_a_transformers_config():
    config = transformers.Qwen3Config(num_hidden_layers=3, num_key_value_heads=4, rope_theta=5e5)
    model = posenc.read(config)
    assert (len(model.layers), model.layers[0].base, model.layers[0].kv_heads) == (3, 5e5, 4)
    with pytest.raises(TypeError, match="read_json"):
        posenc.read(LLAMA)


@pytest.mark.filterwarnings("ignore")
def test_no_default_config_of_transformers_has_an_unread_key():
    read = 0
    for name in transformers.CONFIG_MAPPING:
        try:
            config = transformers.CONFIG_MAPPING[name]()
            posenc.read_json({"model_type": name})
        except Exception:  # It has no defaults, or posenc does not read it.
            continue
        read += len(posenc.read(config).family) > 0
    assert read > 400


@pytest.mark.parametrize(
    "family", ["gemma3", "cohere", "qwen3_vl", "t5gemma", "whisper", "t5", "bloom", "hunyuan_v1_moe"]
)
def test_a_model_is_pickled_and_copied_whole(family):
    model = posenc.read(transformers.CONFIG_MAPPING[family](use_qk_norm=True))
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert other.layers == model.layers and other.vision == model.vision
        assert repr((other, other.added, other.encoder)) == repr((model, model.added, model.encoder))
        assert str(posenc.diff(other, model)) == str(posenc.diff(model, model))


def test_a_rope_takes_a_configs_scaling_block():
    block = {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 512, "rope_theta": 5e5}
    assert posenc.Rope(64, scaling=block).frequencies == posenc.Rope(64, 5e5, posenc.Yarn(4, 512)).frequencies
    with pytest.raises(ValueError, match="beta_fsat"):
        posenc.Rope(64, scaling=block | {"beta_fsat": 16})
    with pytest.raises(TypeError):
        posenc.Rope(64, scaling=4)
