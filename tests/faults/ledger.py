"""The ledger must hold each open pull request as the app last read it."""

import json

STALE_LEDGER = "stale ledger entries"


async def stale_entries(history):
    """Give what differs, for each pull request whose newest entry is not its last read."""
    found = []
    for pull in history.record.repository.open_pulls:
        if (reply := history.network.last_reads.get(pull.number)) is None:
            continue
        read = json.loads(reply)["data"]["repository"]["pullRequest"]
        labels = sorted(label["name"] for label in read["labels"]["nodes"])
        expected = read["title"], read["headRefOid"], read["baseRefName"], read["isDraft"], labels
        kept = await history.world.recorded_snapshot(pull)
        stored = kept and (kept.title, kept.head, kept.base, kept.draft, sorted(kept.labels))
        history.counts["ledger entries compared"] += 1
        if read["state"] == "OPEN" and stored != expected:
            found.append(f"#{pull.number} was last read as {expected}, and the ledger has {stored}")
    return found
