"""Models read from a folder: tiny ones with random weights, of each supported kind."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.encoder.catalog import canonical, load_encoder
from wikimem.errors import EncoderUnavailableError, WikimemError

pytestmark = pytest.mark.slow

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "the", "pump", "Pump", "mill", "leaks", "find", "note"]
TEXTS = ["the Pump leaks", "mill", " ".join(np.random.default_rng(0).choice(WORDS[4:], 150))]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WIKIMEM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write_model(folder, kind="bert", pooling="mean_tokens", seed=0, head=transformers.AutoModel):
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(WORDS),
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        max_position_embeddings=200,
        pad_token_id=1,
    )
    model = head.from_config(config)
    with torch.no_grad():  # Fresh biases are zero and gains are one, which would hide mistakes.
        for name, weights in model.named_parameters():
            weights += torch.randn_like(weights) * (2 if "relative" in name else 0.1)
    model.save_pretrained(folder)

    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        cls_token="<s>",
        sep_token="</s>",
        pad_token="<pad>",
        model_input_names=["input_ids", "attention_mask"],
    ).save_pretrained(folder)
    write_modules(folder, "Transformer", "Pooling")
    flags = {"pooling_mode_mean_tokens": False, f"pooling_mode_{pooling}": True}
    update(folder / "1_Pooling/config.json", word_embedding_dimension=64, **flags)
    update(folder / "sentence_bert_config.json", max_seq_length=190)
    return folder


def write_modules(folder, *kinds):
    modules = [
        {
            "idx": index,
            "name": str(index),
            "path": f"{index}_{kind}" if index else "",
            "type": f"sentence_transformers.models.{kind}",
        }
        for index, kind in enumerate(kinds)
    ]
    (folder / "modules.json").write_text(json.dumps(modules))


def update(file, **settings):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | settings))


def load(folder):
    return load_encoder(str(folder), fetch=True)


def assert_matches_reference(folder):
    reference, encoder = SentenceTransformer(str(folder), device="cpu"), load(folder)
    for role, encode in [
        ("question", reference.encode_query),
        ("passage", reference.encode_document),
    ]:
        for text, encoding in zip(TEXTS, encoder.encode(TEXTS, role), strict=True):
            assert encoding.vector @ encode(text, normalize_embeddings=True) > 0.998


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "mpnet"])
def test_each_architecture_gives_the_token_vectors_of_transformers(tmp_path, kind):
    folder = write_model(tmp_path / "model", kind)
    ids = torch.tensor([[0, *map(WORDS.index, TEXTS[2].split()), 2]])
    expected = transformers.AutoModel.from_pretrained(folder)(ids).last_hidden_state[0, 1:-1]
    [encoding] = load(folder).encode(TEXTS[2:], "passage")
    assert torch.cosine_similarity(torch.tensor(encoding.tokens), expected).min() > 0.998


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token", "max_tokens"])
def test_pooling_is_the_models_own(tmp_path, pooling):
    assert_matches_reference(write_model(tmp_path / "model", pooling=pooling))


@pytest.mark.parametrize("include_prompt", [True, False])
def test_prompts_are_the_models_own(tmp_path, include_prompt):
    folder = write_model(tmp_path / "model")
    prompts = {"query": "find the ", "document": "note "}
    update(folder / "config_sentence_transformers.json", prompts=prompts)
    update(folder / "1_Pooling/config.json", include_prompt=include_prompt)
    assert_matches_reference(folder)


def test_a_model_that_asks_for_lower_case_gets_it(tmp_path):
    folder = write_model(tmp_path / "model")
    update(folder / "sentence_bert_config.json", do_lower_case=True)
    assert_matches_reference(folder)


def test_a_folder_saved_by_todays_sentence_transformers_is_read(tmp_path):
    old = write_model(tmp_path / "old", pooling="cls_token")
    SentenceTransformer(str(old), device="cpu").save(str(tmp_path / "new"), create_model_card=False)
    assert_matches_reference(tmp_path / "new")


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
def test_half_precision_weights_under_a_head_are_read(tmp_path, precision):
    head = transformers.AutoModelForMaskedLM
    folder = write_model(tmp_path / "model", head=head)
    [expected] = load(folder).encode(TEXTS[:1], "passage")
    head.from_pretrained(folder).to(precision).save_pretrained(folder)
    [found] = load(folder).encode(TEXTS[:1], "passage")
    assert found.vector @ expected.vector > 0.998


def test_text_past_the_models_length_goes_in_equal_windows(tmp_path):
    folder = write_model(tmp_path / "model")
    update(folder / "sentence_bert_config.json", max_seq_length=7)
    halves = ["the pump leaks", "mill note find"]
    whole, first, second = load(folder).encode([" ".join(halves), *halves], "passage")
    assert np.array_equal(whole.tokens, np.concatenate([first.tokens, second.tokens]))


def test_no_product_of_weights_can_saturate_16_bits(tmp_path, cache):
    load(write_model(tmp_path / "model"))
    graph = onnx.load(next(cache.rglob("model.onnx"))).graph
    names = {node.input[1] for node in graph.node if "MatMul" in node.op_type}
    weights = [onnx.numpy_helper.to_array(one) for one in graph.initializer if one.name in names]
    assert len(weights) == 8
    assert 2 * 255 * max(np.abs(matrix.astype(int)).max() for matrix in weights) < 2**15


def test_a_model_with_huge_activations_keeps_its_vectors(tmp_path):
    folder = write_model(tmp_path / "model")
    model = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():
        for layer in model.encoder.layer:
            layer.intermediate.dense.bias[0] = 2000
            layer.output.dense.weight[:, 0] = 0
    model.save_pretrained(folder)
    assert_matches_reference(folder)


def test_a_copy_of_the_default_encoder_is_the_default_encoder(tmp_path):
    patterns = ["*.json", "onnx/model_quantized.onnx"]
    source = snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=patterns)
    copy = load(shutil.copytree(source, tmp_path / "我的 model"))
    default = load_encoder(ENGLISH, fetch=True)
    assert copy.identity == default.identity
    [ours], [theirs] = (encoder.encode(TEXTS[:1], "passage") for encoder in (copy, default))
    assert np.array_equal(ours.vector, theirs.vector)


def test_identity_follows_weights_and_pooling_but_not_place(tmp_path, cache):
    folder = write_model(tmp_path / "model")
    first = load(folder).identity
    assert load(shutil.copytree(folder, tmp_path / "elsewhere/model")).identity == first
    retrained = load(write_model(folder, seed=1)).identity
    repooled = load(write_model(folder, seed=1, pooling="cls_token")).identity
    assert len({first, retrained, repooled}) == 3
    assert len(list(cache.rglob("model.onnx"))) == 2, "the outdated copies are dropped"


@pytest.mark.parametrize("file", ["weights.bin", "model.onnx", "tokenizer.json", "manifest.json"])
def test_a_prepared_model_that_was_cut_short_is_made_again(tmp_path, cache, file):
    folder = write_model(tmp_path / "model")
    [before] = load(folder).encode(["pump"], "passage")
    next(cache.rglob(file)).write_bytes(b"{")
    with pytest.raises(EncoderUnavailableError, match="wikimem index"):
        load_encoder(str(folder), fetch=False)
    [after] = load(folder).encode(["pump"], "passage")
    assert np.array_equal(before.vector, after.vector)


def test_processes_that_prepare_at_once_all_succeed(tmp_path):
    script = (
        "import sys; from wikimem.encoder.catalog import load_encoder\n"
        "print(load_encoder(sys.argv[1], fetch=True).encode(['pump'], 'passage')[0].vector)\n"
        "assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", script, write_model(tmp_path / "model")]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0, 0, 0]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda folder: update(folder / "config.json", model_type="t5"), "t5 model"),
        (lambda folder: update(folder / "config.json", num_hidden_layers=3), "lack encoder"),
        (lambda folder: write_modules(folder, "Transformer", "Pooling", "Dense"), "Dense"),
        (lambda folder: write_model(folder, pooling="lasttoken"), "lasttoken"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "model.safetensors").unlink(), "neither model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("version 1"), "damaged"),
        (lambda folder: (folder / "config.json").write_text("{"), "damaged"),
        (shutil.rmtree, "not a folder"),
    ],
)
def test_a_folder_that_cannot_be_used_is_refused_by_name(tmp_path, cache, spoil, reason):
    folder = write_model(tmp_path / "model")
    spoil(folder)
    with pytest.raises(WikimemError, match=reason) as refusal:
        load(folder)
    assert refusal.type is WikimemError
    assert str(folder) in str(refusal.value)
    assert not list(cache.rglob("tokenizer.json"))


def test_a_cache_that_cannot_be_written_names_the_variable(tmp_path, cache):
    cache.write_text("a file")
    with pytest.raises(EncoderUnavailableError, match="WIKIMEM_CACHE"):
        load(write_model(tmp_path / "model"))


def test_names_have_one_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    for name, expected in {
        "sentence-transformers/all-MiniLM-L6-v2": ENGLISH,
        "Xenova/all-MiniLM-L6-v2": ENGLISH,
        MULTILINGUAL.lower(): MULTILINGUAL,
        "all-mpnet-base-v2": "sentence-transformers/all-mpnet-base-v2",
        "intfloat/e5-small-v2": "intfloat/e5-small-v2",
        "endpoint:nomic-embed-text:v1.5": "endpoint:nomic-embed-text:v1.5",
        "mine": str(tmp_path / "mine"),
        "./missing": str(tmp_path / "missing"),
    }.items():
        assert canonical(name) == canonical(expected) == expected
