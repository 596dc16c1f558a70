"""Trains the router that ships in the wheel: `python -m pretraining.router`."""

import torch

from pretraining.router.distil import distil
from pretraining.router.fit import Lesson, fit, lessons
from pretraining.router.pairs import compatible, generated, written
from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.memory.router.classifier import SHIPPED
from wikimem.memory.router.word_features import Lexicon

EPOCHS = 2
# How many generated pairs, and how many copies of the written ones, get each encoder's opinion.
# An opinion is one input, and the dearest to get. Written pairs are the most like real ones.
MIX = ((None, 196_000, 4), (ENGLISH, 12_000, 4), (MULTILINGUAL, 4_000, 2))


def curriculum(lexicon: Lexicon) -> list[Lesson]:
    """Give all that the network is taught."""
    taught = []
    for encoder, count, copies in MIX:
        examples = generated(lexicon, count, seed=str(encoder))
        taught += lessons(examples + compatible(), lexicon, encoder)
        taught += copies * lessons(written(), lexicon, encoder)
    return taught


def main() -> None:
    """Train, and write the model."""
    torch.set_num_threads(1)  # The matrices are too small to share out.
    lexicon = distil()
    taught = curriculum(lexicon)
    print(f"Training on {len(taught):,} pairs, with {len(lexicon.keys):,} words.", flush=True)
    fit(taught, lexicon, EPOCHS).save(SHIPPED)
    print(f"Wrote {SHIPPED}.")


if __name__ == "__main__":
    main()
