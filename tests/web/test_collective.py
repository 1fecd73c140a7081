"""One collective across ranks, on the timeline."""

from ranking import simulate
from support import sql
from viewing import Viewer, rows


def test_a_kernel_leads_to_the_rank_that_came_last(visit):
    simulate("slow_host", tensor=3, data=1, stages=1, batches=1, culprit=2, skew=0)
    query = """SELECT start, end FROM kernel WHERE process = 0 AND stream = 20
        ORDER BY end - start DESC LIMIT 1 OFFSET 2"""
    ((start, end),) = sql(query, "job")
    with Viewer("job") as viewer:
        viewer.indexed()
        track = rows(viewer.get("event", start=start), "places")[-1]["track"]
    tab = visit("job", page="timeline", event=f"{start}_{end}_{track}")
    assert "all_reduce of 16.0 MiB" in tab(".collective").inner_text()
    assert tab(".collective button").all_inner_texts()[0] == "Rank 2"
    tab.press("Rank 2")
    assert tab.properties()["Pid"] == "1002"
