"""Trains the router that ships in the wheel: `python -m pretraining.router`.

The first stage never sees a fifth of the predicates and written pairs, and is scored on them.
The second goes on from it with everything.
"""

import torch

from benchmarks.routing import ACTIONS, Case, outcomes, print_gate, shares
from benchmarks.tables import print_table
from pretraining.router.distil import distil
from pretraining.router.fit import fit, lessons
from pretraining.router.pairs import generated, written
from wikimem.memory.routing.judge import SHIPPED, Judge, Model

PAIRS, EPOCHS, VALIDATION = 110_000, 3, 2500
REPEATS = 5
"""A written pair counts this many times: they are few, and the most like what people write."""


def stage(model: Model, *, held_out: bool | None) -> Model:
    """Train on fresh pairs."""
    examples = generated(model.lexicon, PAIRS, held_out=held_out)
    examples += REPEATS * written(held_out=held_out)
    return fit(lessons(examples, model.lexicon), model, EPOCHS)


def validate(model: Model) -> None:
    """Print how the model does, with no encoder, on what was held out."""
    sets = {
        "generated": generated(model.lexicon, VALIDATION, held_out=True),
        "written": written(held_out=True),
    }
    found = {
        name: outcomes(Judge(model, None), [Case(e.fact, e.text, ACTIONS[e.relation]) for e in own])
        for name, own in sets.items()
    }
    rows = [(name, len(own), *shares(own)) for name, own in found.items()]
    print_table(("held out", "pairs", "right", "harmful"), rows)
    print_gate(found["generated"])


def main() -> None:
    """Train, and write the model."""
    torch.set_num_threads(1)  # The matrices are too small to share out.
    model = stage(Model(distil(), {}), held_out=False)
    validate(model)
    stage(model, held_out=None).save(SHIPPED)


if __name__ == "__main__":
    main()
