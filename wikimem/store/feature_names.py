"""The name and meaning of each input of the ranker. `retrieve/features.py` computes them.

A checkpoint records these names, and its weights are matched to them when it is loaded. Add a new
feature at the end of its table, and never change what an existing name means.

BM25 and cosines are divided by the best that any passage got for the question. *Coverage* is the
share of the question that a text holds, and is measured in each of three channels.
"""

CHANNELS = {
    "terms": "counting exact terms, each weighted by its rarity",
    "words": "counting words that match by vector, each weighted by its rarity",
    "stress": "counting words that match by vector, each weighted as the encoder stresses it",
}


def _by_channel(**meanings: str) -> dict[str, str]:
    """Make three features of each, such as title_terms, title_words and title_stress."""
    return {
        f"{name}_{channel}": f"{meaning}, {how}"
        for name, meaning in meanings.items()
        for channel, how in CHANNELS.items()
    }


def _by_end(meanings: dict[str, str]) -> dict[str, str]:
    """Make two features of each: one for the edge's source, and one for its target."""
    return {
        f"{end}_{name}": f"Of the {end}: {meaning}"
        for end in ("source", "target")
        for name, meaning in meanings.items()
    }


NODE_FEATURES = {
    # How well the passage and its page match. A rank is 2 / (2 + the number that are ahead).
    "bm25": "The passage's BM25",
    "state_cosine": "cos(T(q), h_d), which equals `cosine` until the vault is trained",
    "cosine": "cos(T(q), T(d)): the cosine of the question with the passage's text",
    "state_cosine_z": "How far `state_cosine` lies from the subgraph's mean, in three deviations",
    "bm25_rank": "The passage's rank in the subgraph by `bm25`",
    "state_cosine_rank": "The passage's rank in the subgraph by `state_cosine`",
    "page_best_bm25_rank": "Its page's rank by `page_best_bm25`",
    "page_best_cosine_rank": "Its page's rank by `page_best_cosine`",
    "page_bm25_rank": "Its page's rank by `page_bm25`",
    "prior_rank": "The passage's rank by the hybrid score that picked the seeds",
    "page_bm25": "The BM25 of its page as one text",
    "page_best_bm25": "The best `bm25` among the passages of its page",
    "page_best_cosine": "The best `cosine` among the passages of its page",
    "page_mean_cosine": "The mean `cosine` of the passages of its page",
    "page_close_passages": "A soft count of its page's passages with a high `cosine`, as a log",
    "page_first_cosine": "The `cosine` of its page's first passage",
    "title_cosine": "The cosine of the question with its page's title",
    "best_sentence_cosine": "The best cosine of the question with one of its sentences",
    "remainder_cosine": "Its cosine with the words of the question that the best seed lacks",
    "log_length": "Its length in terms, as a log",
    "log_page_size": "The number of passages on its page, as a log",
    "is_first_on_page": "1 if it opens its page",
    "is_best_on_page": "1 if no other passage of its page has a better prior",
    # How much of the question it holds.
    **_by_channel(
        coverage="The passage's coverage",
        relative_coverage="Its coverage, as a share of the best in the subgraph",
        title_coverage="The coverage of its page's title",
        heading_coverage="The coverage of its heading trail",
        sentence_coverage="The coverage of its best sentence",
        page_coverage="The joint coverage of its page's passages in the subgraph",
        gain_over_best="What it covers and the best seed does not",
        gain_over_better="What it covers and no passage with a better prior does",
        gain_over_best_page="What it covers and the best seed's page does not",
        rare_coverage="Its coverage, with each word shared among the passages that hold it",
    ),
    "whole_page_terms": "The share of the question's terms that stand anywhere on its page",
    "place_in_question": "From -1 if it covers the start of the question to 1 if the end",
    "whole_page_gain": "The share of the terms that its page holds and the best seed's does not",
    "title_share_asked": "The share of its title's terms that the question holds",
    # Whether the question names its page, or something that it mentions.
    "page_name_share": "The share of the question that a name of its page makes up",
    "page_name_rarity": "The rarity of that name, unless it is only part of a longer one",
    "page_title_rarity": "The same, if that name is the page's full title",
    "mention_share": "The share of the question, times the rarity, of a name that it mentions",
    "page_name_capitalised": "1 if the question names its page with a capital letter",
    "log_links": "The number of links in the passage, as a log",
    # How far words and vectors can be trusted on this question. The same for every node.
    "log_question_terms": "The number of terms in the question, as a log",
    "unknown_terms": "The share of the question's terms that the vault lacks",
    "best_bm25": "The best BM25 of any passage, as a share of the most that is possible",
    "best_cosine": "The best cosine of any passage, unscaled",
    "cosine_of_best_bm25": "The `cosine` of the passage with the best `bm25`",
    "bm25_of_best_cosine": "The `bm25` of the passage with the best `cosine`",
    "mean_bm25": "The mean `bm25` of the subgraph",
    "mean_cosine": "The mean `cosine` of the subgraph",
    "has_vector": "1 if the question was encoded, and 0 with no encoder",
    "has_word_vectors": "1 if each of its words was, and 0 with an endpoint",
    "question_stop_share": "Twice the share of the question's words that are stop words",
    "log_named_pages": "The number of pages that the question names with a capital, as a log",
    "log_vault_size": "The number of pages in the vault, up to 200, as a log",
    # What kind of page it is on: a guide, a stub or an index.
    "log_page_length": "The length of its page's text in terms, as a log",
    "log_relative_length": "Its page's length against the vault's mean, as a log",
    "page_stop_share": "Thrice the share of stop words on its page, which tells prose from code",
    "page_link_density": "The root of its page's links to each eight terms",
    "page_mass": "A soft maximum of `bm25` + `cosine` over its page, 1 for the best page",
    "page_focus": "Its page's score by terms, with repeats counting on, divided by the best",
    "page_heading_terms": "The share of the question's terms in its page's title, path or headings",
    # What other pages say of its page.
    "log_inlinks": "The number of pages that link to its page, as a log",
    "relative_inlinks": "That, less the mean of the subgraph's pages",
    "anchor_terms": "The share of the question's terms in those links' labels, more if repeated",
    "anchor_gain": "Twice the share that those labels hold and the title does not",
    "folder_share": "The share of the subgraph's other pages in its folder, weighted by prior",
    # How the passage is written, and further ways to match it.
    "stop_share": "Thrice the share of stop words in the passage",
    "is_empty": "1 if it has no text",
    "place_on_page": "From 0 if it opens its page to 1 at the end",
    "heading_cosine": "The cosine of the question with its heading trail",
    "adjacent_terms": "The share of the question's neighbouring terms that one sentence holds",
    "centred_cosine": "Twice its cosine, with the mean of the subgraph taken out of both vectors",
    "page_best_centred_cosine": "The best of those on its page, in the subgraph",
    "rare_words_cosine": "Its cosine with the question's word vectors, weighted by rarity",
    "page_best_rare_words_cosine": "The best of those on its page, in the subgraph",
    "feedback_cosine": "Thrice its centred cosine with other pages' passages, weighted by prior",
}

FROM_LINKS = "log_inlinks", "relative_inlinks"
"""Left out of a passage's score by itself, so that a page which a link lifts shows that link."""

EDGE_FEATURES = {
    # How each of the two passages holds the entity that joins them.
    **_by_end(
        {
            "describes": "1 if it is on the entity's own page",
            "links": "1 if it links to the entity",
            "is_tagged": "1 if the entity is one of its tags",
            "names_page": "1 if the entity is a page, and not a name",
            "is_marked": "1 for a name written as one, a full title, or a link with a relation",
            "is_whole": "1 unless the mention is only part of a longer name",
            "is_subject": "1 if its page opens with the name",
            "holds_entity": "1 if the entity is in this passage, and not elsewhere on its page",
            "in_first_sentence": "1 if the entity is in its first sentence",
            "mention_count": "how many of its parts hold the entity, in fours",
            "context_cosine": "the cosine of the question with the sentence round the entity",
            "remainder_cosine": "its cosine with the words of the question that the other lacks",
            **_by_channel(
                context_coverage="the coverage of that sentence, beyond the page's title",
                context_gain="what that sentence covers and the other passage does not",
                gain="what it covers and the other passage does not",
            ),
        }
    ),
    # The entity, and the two passages together.
    "rarity": "1 for an entity on just two pages, falling to 0 for one on every page",
    "log_shared_rarity": "The summed rarity of all the entities that the two share, as a log",
    "name_length": "The length of the entity's name in bytes, in twenties; 0 for a page",
    "is_synonym": "1 if the two spell the entity differently",
    "is_named": "1 if the question names the entity",
    "passage_cosine": "The cosine of the two passages",
    **_by_channel(
        joint_coverage="What the two cover together",
        relative_joint_coverage="That, as a share of the best of any edge",
    ),
    "is_self_loop": "1 on the edge from a passage to itself, whose other features are 0",
}

FIRST_RELEASE = tuple(NODE_FEATURES)[:73], tuple(EDGE_FEATURES)[:55]
"""The node and edge features of a checkpoint that records no names."""
