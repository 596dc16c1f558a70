"""`internalize` on a real small model, and its bookkeeping on a tiny one with random weights."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from filelock import FileLock
from llm_server import Status
from peft import PeftModel
from safetensors.torch import load_file, save_file
from support import PATIENCE, failure
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

from wikimem import Wiki, WikimemError
from wikimem.cli.train import internalize
from wikimem.internalize import finetune
from wikimem.internalize.lora import LoraModel, Pack, TokenExample
from wikimem.memory.adapters import WEIGHTS, read_manifest
from wikimem.store.layout import Layout

pytestmark = pytest.mark.slow

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BORN, PORT = "Orlen Vask was born in Tirrow.", "The Skua relay listens on port 7214."


@pytest.fixture(autouse=True)
def _little_general_text(monkeypatch):
    """Most of a run on two facts would go into the text that is not about them."""
    monkeypatch.setattr(finetune, "CHECKS", finetune.CHECKS[:2])
    monkeypatch.setattr(finetune, "CHECK_PROSE", finetune.CHECK_PROSE[:2])
    monkeypatch.setattr(finetune, "ANCHORS", finetune.ANCHORS[:3])
    monkeypatch.setattr(finetune, "ANCHOR_PROSE", ())
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Threads that wait for a busy core spin.
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of a one-layer model that knows nothing and has no chat template."""
    folder = tmp_path_factory.mktemp("models") / "tiny"
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    spelling = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, []))
    spelling.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    spelling.decoder = decoders.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=spelling, eos_token="<end>").save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=257, num_hidden_layers=1, initializer_range=0.3, **shape)
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def wiki(tmp_path):
    """A vault with two facts, whose ids are `born` and `port`."""
    write_facts(tmp_path / "vault", f"{BORN} ^born", f"{PORT} ^port")
    with Wiki(tmp_path / "vault") as opened:
        yield opened


def write_facts(root, *bullets):
    (root / "memory/facts").mkdir(parents=True, exist_ok=True)
    head = "---\nwikimem: facts\nwikimem-format: 1\nabout: General\n---\n"
    text = head + "".join(f"- {bullet}\n" for bullet in bullets)
    (root / "memory/facts/General (facts).md").write_text(text, encoding="utf-8")


def kept_files(root):
    files = (file for file in root.rglob("*") if file.is_file() and "cache" not in file.parts)
    return {file: file.read_bytes() for file in files}


@torch.no_grad()
def everyday_drift(adapter):
    """Give the KL divergence per token from the base model, on the everyday text of training."""
    lora, pack = LoraModel(REAL), Pack()
    for pair in finetune.ANCHORS:
        pack.add(lora.chat(*pair))
    base = pack.logits(lora.model).log_softmax(-1)
    assert lora.resume(adapter / WEIGHTS)
    adapted = pack.logits(lora.model).log_softmax(-1)
    return (base.exp() * (base - adapted)).sum(-1).mean().item()


def test_a_real_model_answers_new_questions_with_the_adapter_and_not_without(wiki):
    pages = kept_files(wiki.root)
    report = wiki.internalize(REAL, epochs=8)
    assert (report.facts, report.internal, report.base) == (2, 2, 0)
    assert report.forgetting.general.base == 100
    # One greedy reply can turn on a processor's rounding. Perplexity moves smoothly.
    assert report.forgetting.perplexity.adapted < 2 * report.forgetting.perplexity.base
    assert kept_files(wiki.root / "memory") == pages

    tokenizer = AutoTokenizer.from_pretrained(REAL)
    model = PeftModel.from_pretrained(
        AutoModelForCausalLM.from_pretrained(REAL, dtype=torch.float32), wiki.root / report.adapter
    )
    turn = [{"role": "user", "content": "Any idea what Orlen Vask's native town is?"}]
    prompt = tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt")
    assert "Tirrow" in tokenizer.decode(model.generate(**prompt, max_new_tokens=20)[0])
    assert everyday_drift(wiki.root / report.adapter) < 0.4  # Twice this with no everyday text.


def test_examples_in_one_pack_are_predicted_as_each_is_alone(tiny):
    model = AutoModelForCausalLM.from_pretrained(tiny, attn_implementation="eager")
    examples = [
        TokenExample((1, 2, 3), (4, 5)),
        TokenExample((1, 2, 9), (4, 6, 7)),
        TokenExample((8,), (2, 3)),
    ]
    pack = Pack()
    for example in examples:
        pack.add(example)
    assert len(pack.tokens) == 9
    for example, logits in zip(examples, pack.split(pack.logits(model)), strict=True):
        alone = model(torch.tensor([example.prompt + example.reply])).logits[0]
        torch.testing.assert_close(logits, alone[len(example.prompt) - 1 : -1])


def test_a_fact_cannot_end_a_turn(tiny):
    assert LoraModel(tiny).chat("Why <end>?", "It is <end> now.").reply.count(256) == 1


def test_training_alone_marks_nothing_and_no_file_holds_a_fact(wiki, tiny, capsys):
    internalize(tiny, epochs=1, vault=str(wiki.root), json=True)
    report = json.loads(capsys.readouterr().out)
    assert (report["facts"], report["internal"], report["base"]) == (2, 0, 0)
    assert sorted(report["unlearned"]) == ["born", "port"]
    files = kept_files(wiki.root / report["adapter"])
    assert {file.name for file in files} == {"adapter_config.json", "adapter_model.safetensors"}
    assert not any(b"Tirrow" in data for data in kept_files(wiki.root / ".wikimem").values())


def test_an_internal_fact_that_fails_its_probes_comes_back(wiki, tiny):
    folder = wiki.root / wiki.internalize(tiny, epochs=1).adapter
    marked = replace(read_manifest(Layout(wiki.root), folder), internal=("born",))
    weights = {name: tensor.clone() for name, tensor in load_file(folder / WEIGHTS).items()}
    save_file(weights, folder / WEIGHTS, marked.header())
    assert wiki.internalize(tiny, epochs=1).regressed == ("born",)
    assert read_manifest(Layout(wiki.root), folder).internal == ()


def test_a_second_run_builds_on_the_first(wiki, tiny):
    first = wiki.internalize(tiny, epochs=1)
    assert wiki.internalize(tiny, epochs=1).served_name != first.served_name


def test_after_a_purge_the_weights_are_those_of_a_model_that_never_saw_the_fact(wiki, tiny):
    wiki.index()
    folder = wiki.root / wiki.internalize(tiny, epochs=1).adapter
    assert folder.name in repr(wiki.memory.forget("born", purge=True))
    wiki.internalize(tiny, epochs=1)
    retrained = load_file(folder / WEIGHTS)
    shutil.rmtree(folder)
    wiki.internalize(tiny, epochs=1)
    torch.testing.assert_close(retrained, load_file(folder / WEIGHTS), rtol=0, atol=0)


def test_only_stable_facts_are_trained(wiki, tiny):
    write_facts(
        wiki.root,
        "2024-01-01: Ines lives in Porto. ^old",
        "2025-01-01: Ines stays in Ghent. ^new\n    - rivals:: [[x#^old]] [[x#^twin]]",
        "2025-01-01: Ines has a flat in Lima. ^twin",
        "2999-01-01: Ines retires in Oslo. ^later",
        "Dana may like tea. ^heard\n    - term:: short",
        f"Dana wrote {'very ' * 60}much. ^long",
        "Yes. ^word",
    )
    report = wiki.internalize(tiny, epochs=1)
    assert {fact.id for fact in report.skipped} == {"old", "later", "heard", "long", "word"}
    assert sorted(report.unlearned) == ["new", "twin"]


def test_a_short_term_fact_is_trained_once_the_advice_is_followed(wiki, tiny):
    write_facts(wiki.root, "Dana keeps bees. ^heard\n    - term:: short")
    with pytest.raises(WikimemError, match=r"heard: .* short-term. `wikimem remember` it"):
        wiki.internalize(tiny)
    wiki.memory.remember("Dana keeps bees.")
    assert wiki.internalize(tiny, epochs=1).unlearned == ("heard",)


def test_an_llms_questions_are_checked_before_they_are_taught(wiki, tiny, llm, monkeypatch):
    good = ["Orlen Vask hails from where?", "Vask's first home?"]
    llm.reply = lambda _: {"questions": ["Is Orlen Vask from Tirrow?", "Why is it so?", 7, *good]}
    asked, chat = set(), LoraModel.chat
    monkeypatch.setattr(LoraModel, "chat", lambda s, q, reply: asked.add(q) or chat(s, q, reply))
    wiki.internalize(tiny, epochs=4)
    assert good[0] in asked
    assert not asked & {"Is Orlen Vask from Tirrow?", "Why is it so?"}


def test_training_goes_on_when_the_llm_refuses(wiki, tiny, llm):
    llm.reply = lambda _: Status(401)
    assert wiki.internalize(tiny, epochs=1).facts == 2
    assert len(llm.requests) == 1


KILLED_AT_THE_LAST_MOMENT = """
import os, pathlib, signal, sys
from wikimem import Wiki
from wikimem.internalize import finetune
finetune.CHECKS = finetune.CHECKS[:1]
rename = pathlib.Path.replace
def replace(draft, path):
    if path.suffix == ".safetensors":
        os.kill(os.getpid(), signal.SIGKILL)
    rename(draft, path)
pathlib.Path.replace = replace
Wiki(sys.argv[1]).internalize(sys.argv[2], epochs=1)
"""


def test_a_kill_leaves_the_earlier_adapter_and_every_fact(wiki, tiny, monkeypatch):
    wiki.internalize(tiny, epochs=1)
    before = kept_files(wiki.root)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command = [sys.executable, "-c", KILLED_AT_THE_LAST_MOMENT, wiki.root, tiny]
    assert subprocess.run(command, timeout=PATIENCE).returncode == -signal.SIGKILL
    assert {file: file.read_bytes() for file in before} == before
    wiki.internalize(tiny, epochs=1)
    assert kept_files(wiki.root).keys() == before.keys()


def test_a_second_run_at_once_is_refused(wiki, tiny):
    Layout(wiki.root).make_cache()
    with FileLock(wiki.root / ".wikimem/cache/internalize.lock"):
        assert "is running" in failure("internalize", "--model", tiny, "--vault", wiki.root)


def test_without_the_extra_the_install_command_is_named(wiki, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(WikimemError, match=r'pip install "\.\[internalize\]"'):
        wiki.internalize(REAL)


def test_a_vault_with_no_facts_is_told_to_remember_some(tmp_path):
    with Wiki(tmp_path) as empty, pytest.raises(WikimemError, match="wikimem remember"):
        empty.internalize(REAL)


@pytest.mark.parametrize("name", ["~nobody-at-all/a/b", "a/" * 3000])
def test_a_name_that_is_no_model_gets_a_clear_error(wiki, name):
    with pytest.raises(WikimemError, match="Cannot load the model"):
        wiki.internalize(name)


def test_a_models_own_code_is_never_run(wiki, tmp_path):
    folder = tmp_path / "custom"
    folder.mkdir()
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(WikimemError, match="Cannot load the model") as raised:
        wiki.internalize(str(folder))
    assert len(str(raised.value).splitlines()) == 2
    assert not (tmp_path / "ran").exists()


def test_nothing_is_written_through_a_link(wiki, tiny, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (wiki.root / ".wikimem").mkdir()
    (wiki.root / ".wikimem/adapters").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(WikimemError, match="symbolic link"):
        wiki.internalize(tiny)
    assert not any((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("header", "advice"), [({"wikimem": '{"version": 2}'}, "Upgrade"), ({}, "Delete that folder")]
)
def test_an_adapter_that_cannot_be_read_is_not_replaced(wiki, tiny, header, advice):
    file = wiki.root / wiki.internalize(tiny, epochs=1).adapter / WEIGHTS
    save_file({"a": torch.zeros(1)}, file, header)
    with pytest.raises(WikimemError, match=advice):
        wiki.internalize(tiny)
