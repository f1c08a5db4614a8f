from tests.stations import make_event, selectors


def test_end_logs_the_counts_since_begin(caplog):
    (selector,), broken = selectors("snr"), make_event()
    broken[1].remove_channel(0)
    for arguments in (make_event(), make_event(height=0), broken):
        selector.run(*arguments)
    selector.end()
    lines = [" ".join(line.split()) for line in caplog.messages[-1].splitlines()]
    assert lines[0].startswith("3 stations in")
    assert {"1 antenna 1 set aside: MISSING", "2 antenna 2 passed", "1 stations passed"} < set(lines)
    selector.begin()
    selector.end()
    assert caplog.messages[-1].startswith("0 stations in")
