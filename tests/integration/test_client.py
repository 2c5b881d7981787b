"""The client that other tests judge a change by."""

from integration.harness import eventually, lab_only, long

NOT_PRIMARY = 10107


@lab_only
@long
def test_a_write_that_is_sent_again_is_counted(fresh):
    fresh.rs0 |= {"size": 1, "configuration": {"setParameter": {"enableTestCommands": 1}}}
    fresh.run()
    # With no label on the error, the driver does not retry by itself.
    refusal = {"failCommands": ["insert"], "namespace": "app.writes", "errorCode": NOT_PRIMARY, "errorLabels": []}
    with fresh.writer() as tally:
        fresh.mongo("rs0", {"configureFailPoint": "failCommand", "mode": {"times": 2}, "data": refusal})
        written = len(fresh.documents("rs0", "app", "writes"))
        eventually(lambda: len(fresh.documents("rs0", "app", "writes")) > written + 3)
    assert tally["resent"] == 2
