"""Files in the layout of S2AND's JSON release."""

import gzip
import json
import pickle

import numpy as np


def write_s2and(release, subset, papers, signatures, vectors=None, *, compress=False):
    """Write `release/subset/subset_*` and return that folder.

    papers: {integer id: (title, abstract)}
    signatures: [(paper id, block, cluster id or None)]; their ids are their positions
    vectors: {paper id: vector}, for the SPECTER pickle
    """
    clusters = {}
    for number, (_, _, cluster) in enumerate(signatures):
        if cluster is not None:
            entry = {"cluster_id": cluster, "signature_ids": [], "model_version": -1}
            clusters.setdefault(cluster, entry)["signature_ids"].append(str(number))
    files = {
        "papers": {
            paper: {
                "paper_id": paper,
                "title": title,
                "abstract": abstract,
                "year": 2010,
                "authors": [{"position": 0, "author_name": "A Name"}],
                "references": [],
            }
            for paper, (title, abstract) in papers.items()
        },
        "signatures": {
            number: {
                "signature_id": str(number),
                "paper_id": paper,
                "author_info": {"block": block, "given_block": block.upper(), "position": 0},
            }
            for number, (paper, block, _) in enumerate(signatures)
        },
        "clusters": clusters,
    }
    folder = release / subset
    folder.mkdir(parents=True, exist_ok=True)
    for part, records in files.items():
        data = json.dumps(records).encode()
        name = f"{subset}_{part}.json{'.gz' * compress}"
        (folder / name).write_bytes(gzip.compress(data) if compress else data)
    if vectors is not None:
        pair = np.array(list(vectors.values())), np.array([str(paper) for paper in vectors])
        (folder / f"{subset}_specter.pickle").write_bytes(pickle.dumps(pair, protocol=4))
    return folder
