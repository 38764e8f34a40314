import json

from factsum_ray import checkworthy
from factsum_ray.commands import score_transcripts as ranking
from factsum_ray.engine import tasks as on_ray
from factsum_ray.store.location import Location


def test_ray_gives_what_one_process_gives_in_the_same_order(storage, monkeypatch):
    folder = Location.of(f"{storage}/transcripts")
    (folder / "debate.txt").write_bytes(b"HOST: Good evening.\nQUILL: Taxes fell by 5 percent.\n")
    articles = [{"id": str(number), "text": f"The town built {number} schools. We are glad."} for number in range(4)]
    (folder / "news.jsonl").write_bytes("\n".join(map(json.dumps, articles)).encode())
    (folder / "slides.pdf").write_bytes(b"%PDF")
    alone = checkworthy.rank(folder.uri)

    shards = []
    each = on_ray.each
    monkeypatch.setattr(on_ray, "each", lambda *given: shards.extend(given[2]) or reversed(list(each(*given))))
    monkeypatch.setattr(ranking, "BATCH_SENTENCES", 2)
    monkeypatch.setattr(ranking, "CLUSTER_FROM", 3)
    out = Location.of(f"{storage}/ranked")
    checkworthy.write_ranking(folder.uri, out=out.uri)

    assert len(shards) == 5
    assert [row for name in ("debate.txt", "news.jsonl") for row in (out / f"{name}.jsonl").read_json_lines()] == alone
    assert [row["file"] for row in (out / "refused.jsonl").read_json_lines()] == [(folder / "slides.pdf").uri]
