"""Internalise 100 invented facts, load the adapter with peft, and ask in other words.

python -m benchmarks.internalize [--model NAME] [--epochs N] [--vault DIR]

The facts and questions are model-written. A listed relation is one that memory/cloze.py
has other words for.
"""

import argparse
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.tables import print_table
from wikimem import Wiki
from wikimem.graph.names import name_key
from wikimem.internalize.lora import LoraModel
from wikimem.memory.cloze import gaps

NEW_TOKENS, AT_ONCE = 32, 50

# Subjects, then rows of: statement | question | opening | values. A made-up name stands for *.
TABLES = (
    (
        "Maren Okoswe,Dovid Tarnell,Lisbet Crane,Anselm Pruitt,Noor Vandermeer,Kasimir Oye,"
        "Thea Lunsford,Bram Iturbe,Sunniva Kell,Rafe Mondragon",
        "{} was born in {}.|In what place did {} start life?|{} first saw the light of day in|*",
        "{} works at {}.|Which firm pays {} a salary?|The company that employs {} is|*",
        "{} collects {}.|What is in the collection of {}?|{} has a large collection of|"
        "stamps,fossils,maps,clocks,kites,teapots,coins,masks,buttons,postcards",
        "{}'s favourite dish is {}.|What does {} most enjoy eating?|The meal that {} loves most is|"
        "risotto,goulash,ramen,paella,falafel,curry,lasagne,chowder,pierogi,tagine",
    ),
    (
        "Halcyon Forge,Tessaly Optics,Gannet Freight,Umberline Paper,Norrow Dairy,Pellam Audio",
        "{} was founded in {}.|Since what year has {} existed?|{} has been in business since|"
        "1921,1987,2004,1958,1893,2016",
        "{} is led by {}.|Who is in charge at {}?|The chief executive of {} is|*",
        "{} employs {} people.|How big is the staff of {}?|The number of employees at {} is|"
        "340,75,1200,58,910,26",
    ),
    (
        "Ostrevia,Kalmundy,Drevholm,Sarnathe,Ilvermark",
        "The largest lake in {} is {}.|Which lake in {} is the biggest?|{}'s biggest lake is|*",
        "{} exports mostly {}.|What is the chief export of {}?|The main export of {} is|"
        "copper,timber,saffron,wool,salt",
    ),
    (
        "Larkspur,Obsidane,Wrenfield,Calyx,Marlowe,Tinder Hill",
        "The {} project stores its data in {}.|Which database is behind the {} project?|"
        "The database of the {} project is|Postgres,Redis,SQLite,Cassandra,MongoDB,DuckDB",
        "Backups of the {} project are kept for {} days.|How long do we retain {} project backups?|"
        "The number of days that {} project backups last is|45,12,90,21,60,35",
    ),
    (
        "Glass Orchard,Winter Ledger,Salt Choir,Ninth Ferry,Paper Comet",
        "{1} wrote the novel {0}.|Who is the author of {}?|{} is a novel by|*",
        "The novel {} is set in {}.|Where does the story of {} take place?|The setting of {} is|"
        "Lisbon,Cairo,Oslo,Lima,Hanoi",
    ),
    (
        "沈霁川,陆晚棠,顾星野,温知夏,裴云舟",
        "{}住在{}。|{}的家在哪座城市？|{}居住的城市是|苏州,昆明,大连,桂林,西安",
        "{}的爱好是{}。|{}平时爱好什么？|{}最大的爱好就是|围棋,书法,钓鱼,登山,摄影",
    ),
)


@dataclass(frozen=True)
class Fact:
    statement: str
    question: str
    opening: str
    answer: str


def invented() -> list[Fact]:
    chance, facts = random.Random(0), []
    names = [
        start + end
        for start in ("Bral", "Kesh", "Morv", "Tul", "Zan", "Fen", "Grum", "Yar")
        for end in ("ovia", "wick", "ander", "esso", "itch", "umo")
    ]
    chance.shuffle(names)
    for listed, *rows in TABLES:
        subjects = listed.split(",")
        for row in rows:
            said, asked, opening, given = row.split("|")
            values = [names.pop() for _ in subjects] if given == "*" else given.split(",")
            facts += [
                Fact(said.format(name, value), asked.format(name), opening.format(name), value)
                for name, value in zip(subjects, values, strict=True)
            ]
    return facts


def internalized(name, epochs, vault, facts):
    """Run the command, and list every prompt that it put to the model."""
    with (
        Wiki(vault) as wiki,
        patch.object(LoraModel, "chat", autospec=True, side_effect=LoraModel.chat) as chat,
        patch.object(LoraModel, "plain", autospec=True, side_effect=LoraModel.plain) as plain,
    ):
        with wiki.memory.batch():
            for fact in facts:
                wiki.memory.remember(fact.statement)
        began = time.process_time()
        report = wiki.internalize(name, epochs=epochs)
    print(report, f"\n{(time.process_time() - began) / 60:.1f} CPU minutes\n", flush=True)
    return report, {name_key(call.args[1]) for call in chat.call_args_list + plain.call_args_list}


def right(model, tokenizer, prompts, facts):
    """Say for each fact whether the greedy reply holds its answer."""
    replies = []
    for start in range(0, len(prompts), AT_ONCE):
        batch = tokenizer(prompts[start : start + AT_ONCE], return_tensors="pt", padding=True)
        output = model.generate(**batch, max_new_tokens=NEW_TOKENS, do_sample=False)
        replies += tokenizer.batch_decode(output[:, batch.input_ids.shape[1] :])
    return [f.answer.lower() in reply.lower() for f, reply in zip(facts, replies, strict=True)]


def measure(name, epochs, vault):
    facts = invented()
    report, seen = internalized(name, epochs, vault, facts)
    asked = {name_key(text) for fact in facts for text in (fact.question, fact.opening)}
    print("Prompts below that training used too:", sorted(asked & seen) or "none", "\n")

    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    base = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model = PeftModel.from_pretrained(base, Path(vault, report.adapter))
    turns = [[{"role": "user", "content": fact.question}] for fact in facts]
    chats = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
    print_table(
        ["asked by", "base", "adapted", "listed relations", "other English", "Chinese"],
        (
            row(label, model, tokenizer, prompts, facts)
            for label, prompts in (("question", chats), ("opening", [f.opening for f in facts]))
        ),
    )


def row(label, model, tokenizer, prompts, facts):
    adapted = right(model, tokenizer, prompts, facts)
    with model.disable_adapter():
        base = right(model, tokenizer, prompts, facts)
    groups = [], [], []
    for hit, fact in zip(adapted, facts, strict=True):
        is_listed = gaps(fact.statement)[0].rewordings
        groups[0 if is_listed else 1 if fact.statement.isascii() else 2].append(hit)
    return label, sum(base), sum(adapted), *(f"{sum(hits)} of {len(hits)}" for hits in groups)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--vault", help="An empty folder in which to keep the adapter.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.model, options.epochs, options.vault or scratch)


if __name__ == "__main__":
    main()
