"""The cosine of two statements, calibrated to a scale that is the same for every encoder."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.encoding import Encoder

# Each row says one thing twice in English, then twice in Chinese. Rows have nothing in common.
_PROBES = (
    (
        "The shop shuts at dusk.",
        "The store closes in the evening.",
        "商店傍晚关门。",
        "铺子天黑时打烊。",
    ),
    (
        "My uncle mends cars.",
        "My uncle is an auto mechanic.",
        "我叔叔会修汽车。",
        "我叔父是汽修工。",
    ),
    (
        "The query is too slow.",
        "That search takes too long.",
        "这个查询太慢了。",
        "该检索耗时过长。",
    ),
    (
        "Owls hunt after dark.",
        "At night, owls look for prey.",
        "猫头鹰天黑后捕猎。",
        "猫头鹰在夜间觅食。",
    ),
    ("Tickets cost little.", "Admission is cheap.", "门票不贵。", "入场费很便宜。"),
)
_LEAST_CONTRAST = 3.0
"""An encoder reads a language if paraphrases stand this many deviations above unrelated pairs."""
_CACHED_TEXTS = 4096


class Similarity:
    """Cosines, scaled so that 0 is usual for unrelated statements and 1 for paraphrases."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors: OrderedDict[str, NDArray[np.float32]] = OrderedDict()
        self._scales: dict[int, tuple[float, float] | None] = {}

    def of(self, text: str, facts: Sequence[str], chinese: Sequence[int]) -> list[float | None]:
        """Compare a text with facts. `chinese` counts the Chinese statements in each pair.

        A pair in a language that the encoder does not read gets None.
        """
        scales = [self._scale(count) for count in chinese]
        if not any(scales):
            return [None] * len(facts)
        vectors = self._encode([text, *facts])
        return [
            None if scale is None else float(np.clip((cosine - scale[0]) / scale[1], -0.5, 1.5))
            for cosine, scale in zip(vectors[1:] @ vectors[0], scales, strict=True)
        ]

    def _scale(self, chinese: int) -> tuple[float, float] | None:
        """Measure the cosine of unrelated probes, and how far paraphrases stand above it."""
        if chinese not in self._scales:
            left, right = ((0, 1), (0, 3), (2, 3))[chinese]
            vectors = self._encode([row[column] for column in (left, right) for row in _PROBES])
            cosines = vectors[: len(_PROBES)] @ vectors[len(_PROBES) :].T
            unrelated = cosines[~np.eye(len(_PROBES), dtype=bool)]
            floor = float(unrelated.mean())
            gap = float(cosines.diagonal().mean()) - floor
            reads = gap > _LEAST_CONTRAST * unrelated.std() + 1e-3
            self._scales[chinese] = (floor, gap) if reads else None
        return self._scales[chinese]

    def _encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if missing := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            for text, encoding in zip(
                missing, self._encoder.encode(missing, "passage"), strict=True
            ):
                self._vectors[text] = encoding.vector
        for text in texts:
            self._vectors.move_to_end(text)
        vectors = np.array([self._vectors[text] for text in texts])
        while len(self._vectors) > _CACHED_TEXTS:
            self._vectors.popitem(last=False)
        return vectors
