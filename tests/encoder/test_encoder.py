"""Real models, held against sentence-transformers and tokenizers."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.local import Tokeniser
from wikimem.encoder.model_cache import locate

pytestmark = pytest.mark.slow

E5 = "intfloat/e5-small-v2"
TEXTS = [
    "Where was the designer of the Heron pump born?",
    "Mira Holt grew up in Tromsø, studied hydraulics, and joined the mill in 1994.",
    "Run `cargo build --release`, then copy target/release/app to the server.",
    "The seal wears out after about 2,000 hours. Replace it before the spring floods, "
    "and note the date in the maintenance log so that the next shift can see it.",
    "sourdough",
]
FOREIGN = [
    "苍鹭水泵的设计者出生在哪里？",
    "Die Umsatzsteuer wird vierteljährlich angemeldet.",
    "Насос был спроектирован в 1994 году.",
    "ポンプの設計者はどこで生まれましたか。",
]


@functools.cache
def encoder(name):
    return load_encoder(name, fetch=True)


@functools.cache
def reference(name):
    return SentenceTransformer(name, device="cpu")


def vectors(name, texts, role="passage"):
    return np.array([encoding.vector for encoding in encoder(name).encode(texts, role)])


@pytest.mark.parametrize(
    ("name", "role", "prefix", "texts"),
    [
        (ENGLISH, "passage", "", TEXTS),
        (MULTILINGUAL, "passage", "", TEXTS + FOREIGN),
        (E5, "question", "query: ", TEXTS),
        (E5, "passage", "passage: ", TEXTS),
    ],
)
def test_vectors_match_sentence_transformers(name, role, prefix, texts):
    expected = reference(name).encode([prefix + text for text in texts], normalize_embeddings=True)
    found = vectors(name, texts, role)
    assert np.linalg.norm(found, axis=1) == pytest.approx(1, abs=1e-5)
    assert (found * expected).sum(axis=1).min() > 0.975


def test_e5_gets_the_prefix_of_its_role():
    prefixed = [prefix + TEXTS[0] for prefix in ("query: ", "passage: ", "")]
    expected = reference(E5).encode(prefixed, normalize_embeddings=True)
    assert (expected @ vectors(E5, TEXTS[:1], "question")[0]).argmax() == 0
    assert (expected @ vectors(E5, TEXTS[:1], "passage")[0]).argmax() == 1


@pytest.mark.parametrize(("name", "prefix", "lead"), [(ENGLISH, "", 1), (E5, "query: ", 3)])
def test_tokens_are_the_texts_own(name, prefix, lead):
    text = "The pump leaks, again."
    [encoding] = encoder(name).encode([text], "question")
    expected = reference(name).encode(prefix + text, output_value="token_embeddings").numpy()
    words = [text[start:end] for start, end in encoding.spans]
    assert words == ["The", "pump", "leaks", ",", "again", "."]
    cosines = encoding.tokens @ expected.T / np.linalg.norm(expected, axis=1)
    assert cosines.argmax(axis=1).tolist() == list(range(lead, lead + len(words)))


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL])
def test_the_end_of_a_long_text_counts(name):
    start = "The pump moves water from the river up to the mill. " * 30
    bread, stars = "Knead the dough and bake the loaf. ", "The telescope found a far galaxy. "
    [encoding] = encoder(name).encode([start + bread * 30], "passage")
    assert len(encoding.tokens) == len(encoding.spans) > 512
    assert encoding.spans[-1][1] == len((start + bread * 30).rstrip())
    to_bread, to_stars = vectors(name, [bread, stars]) @ encoding.vector
    assert to_bread > to_stars + 0.2


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL, E5])
@pytest.mark.parametrize("text", ["", " \n\t"])
def test_blank_text_has_a_vector_and_no_tokens(name, text):
    [encoding] = encoder(name).encode([text], "passage")
    assert np.linalg.norm(encoding.vector) == pytest.approx(1, abs=1e-5)
    assert encoding.tokens.shape == (0, 384)


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL])
@pytest.mark.parametrize("text", ["caf\udce9 menu", "a\x00b", "🌲" * 200, "x" * 500])
def test_odd_text_is_encoded(name, text):
    [encoding] = encoder(name).encode([text], "question")
    assert np.isfinite(encoding.vector).all()
    assert len(encoding.tokens) == len(encoding.spans)
    assert encoding.spans[-1][1] == len(text)


@pytest.mark.parametrize(("name", "text"), [(ENGLISH, "[SEP]"), (MULTILINGUAL, "</s>")])
def test_a_special_tokens_name_is_only_text(name, text):
    [encoding] = encoder(name).encode([text], "passage")
    assert len(encoding.spans) > 2


def test_a_vector_depends_on_neither_its_batch_nor_its_thread():
    together = vectors(MULTILINGUAL, TEXTS + FOREIGN)
    with ThreadPoolExecutor(4) as pool:
        apart = list(pool.map(lambda text: vectors(MULTILINGUAL, [text])[0], TEXTS + FOREIGN))
    assert np.array_equal(together, apart)


@pytest.fixture(scope="module")
def both_tokenizers():
    encoder(MULTILINGUAL)
    assert locate(MULTILINGUAL).pieces.exists()
    file = hf_hub_download(f"sentence-transformers/{MULTILINGUAL}", "tokenizer.json")
    whole = Tokenizer.from_file(file)
    whole.no_truncation()
    return Tokeniser(locate(MULTILINGUAL)), whole


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="<"), max_size=12)
        | st.sampled_from(" ".join(TEXTS + FOREIGN).split())
        | st.sampled_from([" ", "\n", "▁", "ﬁ", "①", "ｆｕｌｌ", "e\u0301", "\u200b", "𠀀𠀁"])
    ).map("".join)
)
@example("Donaudampfschifffahrtsgesellschaft internationalization unknown")
def test_the_mapped_vocabulary_splits_as_the_whole_tokenizer_does(both_tokenizers, text):
    splitter, whole = both_tokenizers
    expected = whole.encode(text, add_special_tokens=False)
    assert splitter.split(text) == (expected.ids, expected.offsets)
