"""A made-up wiki of any size, in which a page's passages and its links share a subject."""

import numpy as np

from wikimem.train.job import QuestionPairs, WikiGraph

DESCRIBES, MENTIONS, LINKS, RELATIONS = 0, 2, 4, 8
PASSAGES_PER_PAGE = 4
PAGES_PER_TOPIC = 25


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def generated(passages=240, names=120, mentions=3, width=48, stray=0.1, seed=0):
    """Give a graph, questions that copy a passage, and questions about a page in other words.

    `stray` is the share of links and mentions that leave their topic, often for a hub.
    """
    random = np.random.default_rng(seed)
    pages = -(-passages // PASSAGES_PER_PAGE)
    topics = -(-pages // PAGES_PER_TOPIC)
    page = np.arange(passages) // PASSAGES_PER_PAGE

    def noise(count):
        return unit(random.standard_normal((count, width), dtype=np.float32))

    def near(topic, count):
        local = (topic + random.random(len(topic))) / topics
        anywhere = random.random(len(topic)) ** 3
        return (np.where(random.random(len(topic)) < stray, anywhere, local) * count).astype(int)

    everywhere = 0.7 * noise(1)
    subject = 0.6 * noise(topics)[np.arange(pages) // PAGES_PER_TOPIC] + 0.6 * noise(pages)
    text = unit(everywhere + subject[page] + 1.2 * noise(passages))
    naming = np.repeat(np.arange(passages), mentions)
    linking = np.repeat(np.arange(pages), 3)
    named = pages + near(page[naming] // PAGES_PER_TOPIC, names)
    heads = np.concatenate([page, named, linking]) + passages
    linked = near(linking // PAGES_PER_TOPIC, pages) + passages
    tails = np.concatenate([np.arange(passages), naming, linked])
    kinds = np.concatenate(
        [np.full(passages, DESCRIBES), np.full(len(naming), MENTIONS), LINKS + 2 * (linking % 2)]
    )
    graph = WikiGraph(
        vectors=np.round(text / np.abs(text).max(1, keepdims=True) * 127).astype(np.int8),
        entities=pages + names,
        entity_keys=random.integers(-(2**63), 2**63 - 1, pages + names),
        source=np.concatenate([heads, tails]).astype(np.int32),
        target=np.concatenate([tails, heads]).astype(np.int32),
        relation=np.concatenate([kinds, kinds + 1]).astype(np.int32),
        relations=RELATIONS,
        describes=DESCRIBES,
    )
    gold = random.integers(passages, size=min(2 * passages, 2000)).astype(np.int32)
    copied = unit(text[gold] + 0.5 * subject[page[gold]] + 0.8 * noise(len(gold)))
    reworded = unit(everywhere + subject[page[gold]] + 0.3 * text[gold] + 2 * noise(len(gold)))
    return graph, QuestionPairs(copied, gold), QuestionPairs(reworded, gold)
