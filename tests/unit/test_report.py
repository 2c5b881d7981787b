"""A status as a table, and the fleet as a page."""

import re
from datetime import timedelta, timezone
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import pytest

from plugins.module_utils._base.quantity import duration
from plugins.module_utils._features.status.plan.health import unknown
from plugins.module_utils._features.status.report.page import page
from plugins.module_utils._features.status.report.text import facts, headline, table
from plugins.module_utils._features.status.report.topology import picture
from unit.namespace import NOW
from unit.sample_fleet import fleet, member, members, run, sharded, status

ODD = """</title></svg><b id="x">R&amp;D's</b>"""


class Parsed(HTMLParser):
    def __init__(self, *statuses):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(page(list(statuses), NOW))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _value in attrs]))
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


def test_the_table_lines_up_and_ends_with_the_facts_and_notes():
    found = [
        member("db-rs0-0", "primary"),
        member("db-rs0-1", "silent"),
        member("db-rs0-nv-0", kind="nonvoting", lag=7),
    ]
    notes = {"problems": ["it hurts"], "drift": ["mend it"], "warnings": ["Mind."], "unchecked": ["this", "that"]}
    notes["history"] = [run("deploy", "2030-01-01T00:00:00Z", "failed", error="It broke."), run("backup", "earlier")]
    assert table(status("db", {"rs0": found}, state="unhealthy", drifted=True, **notes)).splitlines() == [
        "db in shop: unhealthy and drifted",
        "  MEMBER       STATE                  LAG  VERSION  DISK          NODE",
        "  db-rs0-0     primary                     8.0.23   41% of 100Gi  node-1 in eu-west-1a",
        "  db-rs0-1     silent                               100Gi         node-2 in eu-west-1b",
        "  db-rs0-nv-0  secondary (nonvoting)  7 s  8.0.23   41% of 100Gi  node-1 in eu-west-1a",
        "  oplog window: rs0 3 d",
        "  certificate: 212 days left",
        "  last backup: backups are off",
        "  restarts: 14 in db-rs0-1",
        "  last run: 2030-01-01T00:00:00Z, deploy by ada on ops-1 as deployer: failed, 5 steps, 3 restarts: It broke.",
        "  problem: it hurts",
        "  drift: mend it",
        "  warning: Mind.",
        "  not checked: this, that",
    ]


def test_a_later_run_of_another_playbook_hides_none_that_did_not_end_well():
    outcomes = [("drill", "succeeded"), ("drill", "failed"), ("deploy", "interrupted"), ("deploy", "failed")]
    lines = table(status("db", {}, history=[run(name, "then", outcome) for name, outcome in outcomes])).splitlines()
    assert [line.partition(" by ")[0] for line in lines[-2:]] == [
        "  last run: then, drill",
        "  earlier run: then, deploy",
    ]


def test_a_cluster_that_was_not_seen_has_only_its_reason():
    assert table(unknown("db", "", "unreachable", "No answer.")) == "db: unreachable\n  problem: No answer."


def test_the_table_cuts_a_long_list_short_and_the_page_keeps_it_whole():
    drifted = status("db", {}, drift=[f"step {n}" for n in range(40)])
    assert table(drifted).splitlines()[-2:] == ["  drift: step 11", "  drift: and 28 more"]
    assert [text for text in Parsed(drifted).texts if text.startswith("step ")] == drifted["drift"]


def test_durations_facts_and_the_headline():
    assert list(map(duration, (0, 119, 120, 7199, 7200, 172800))) == ["0 s", "119 s", "2 min", "119 min", "2 h", "2 d"]
    found = facts(status("db", {}, certificate_days=-1, backups=True))
    assert found == {"certificate": "expired", "last backup": "none yet", "last drill": "none yet"}
    assert headline([*fleet()[:2], fleet()[0]]) == "3 clusters: 2 ok, 1 unhealthy"


def saying(text):
    found = [member("db-0", version=text, node=text, zone=text, capacity=text, kind=text) | {"name": text}]
    return (
        status(text, {text: found}, routers=1, namespace=text, context=text, feature_compatibility_version=text)
        | {key: [text] * 10 for key in ("problems", "drift", "warnings", "unchecked")}
        | {"history": [run(text, "2030-01-01T00:00:00Z", user=text, host=text, account=text, plan=text, error=text)]}
        | {"addons": [{"name": text, "available": False}]}
    )


def test_users_text_stays_text():
    odd, plain = Parsed(saying(ODD)), Parsed(saying("@" * len(ODD)))
    assert odd.tags == plain.tags
    assert odd.texts == [text.replace("@" * len(ODD), ODD) for text in plain.texts]
    assert ("aria-label", f"The topology of {ODD}") in odd.attributes


def test_the_page_fetches_nothing_and_its_links_lead_to_its_sections():
    statuses = [*fleet(), *fleet()]
    assert not re.search(r"<script|<link|src=|url\(|@import|://", page(statuses, NOW))
    links, anchors = ([value for name, value in Parsed(*statuses).attributes if name == key] for key in ("href", "id"))
    assert links == [f"#{anchor}" for anchor in anchors]
    assert len(set(anchors)) == len(statuses)


def test_the_worst_come_first_and_each_state_is_a_word():
    unseen = [unknown("typo", "", "invalid", "Wrong."), unknown("far", "", "unreachable", "No answer.")]
    badges = re.findall(r'class="badge \w+">. ([\w ]+)<', page([*fleet(), *unseen], NOW))
    assert badges == ["unhealthy", "unreachable", "invalid", "drifted", "deferred", "paused", "ok"] * 2


def overview(statuses):
    rows = re.findall(r"<tr>(<td data-label.*?)</tr>", page(statuses, NOW))
    cells = [dict(re.findall(r'<td data-label="([^"]+)">(.*?)</td>', row)) for row in rows]
    return [{name: " ".join(re.sub("<.*?>", " ", cell).split()) for name, cell in row.items()} for row in cells]


def test_the_overview_has_what_somebody_on_call_asks_first():
    events, _orders, billing, staging, _accounts = overview(fleet())
    assert (events["context"], events["restarts"], events["backup age"]) == ("prod-eu-west-1", "14", "21 h")
    assert (events["last run"], billing["last run"]) == ("deploy failed 39 min ago", "deploy succeeded 3 d ago")
    assert billing["notes"] == "1 deferred step until Sat 05 Jan 22:00 UTC"
    assert (staging["backup age"], staging["restarts"], staging["last run"]) == ("no backups", "", "")


def test_in_a_large_fleet_only_the_clusters_with_problems_are_unfolded():
    assert 'class="folded"' not in page(fleet() * 2, NOW)
    assert page(fleet() * 20, NOW).count('class="folded"') == 80


def test_an_empty_fleet_has_a_page_with_its_time_in_utc():
    assert "No clusters · 2030-01-01 00:00 UTC" in page([], NOW.astimezone(timezone(timedelta(hours=9))))


def test_a_member_that_is_not_ready_says_so_in_words():
    texts = Parsed(status("db", {"rs0": [member("db-rs0-0", "primary"), member("db-rs0-1", ready=False)]})).texts
    assert {"secondary, not ready", "rs0: unhealthy", "1 of 2"} <= set(texts)


def test_the_picture_tells_states_by_letter_and_kinds_by_shape_and_caption():
    found = members("db-rs0", "secondary", "syncing", "silent")
    found += [member("db-rs0-hidden-0", kind="hidden"), member("db-rs0-arbiter-0", "arbiter", "arbiter")]
    (box,) = ElementTree.fromstring(picture(status("db", {"rs0": found}))).findall("g")
    assert box.findtext("text") == "rs0: no primary"
    assert [(node.findtext("g/text"), node.find("g")[0].tag, node.findtext("text")) for node in box.findall("g")] == [
        ("S", "circle", "0"),
        ("~", "circle", "1"),
        ("!", "circle", "2"),
        ("S", "circle", "hid 0"),
        ("A", "polygon", "arb 0"),
    ]


def place(element):
    return map(int, re.findall(r"\d+", element.get("transform")))


@pytest.mark.parametrize(
    "drawn",
    [
        sharded("db", ["rs0"]),
        sharded("db", [f"rs{n}" for n in range(100)]),
        sharded("db", [f"{'long' * 50}{n}" for n in range(5)]),
        status("db", {key: members(key, *["secondary"] * 50) for key in ("cfg", "a", "b", "c")}, routers=50),
    ],
)
def test_no_box_of_the_picture_covers_another_or_leaves_it(drawn):
    svg, boxes = ElementTree.fromstring(picture(drawn)), []
    for box in svg.findall("g"):
        (x, y), (width, height) = place(box), (int(box.find("rect").get(key)) for key in ("width", "height"))
        assert x + width <= int(svg.get("width")) <= 1054
        assert y + height <= int(svg.get("height"))
        assert len(box.findtext("text")) * 7.2 < width
        assert all(16 <= across <= width - 16 and down + 30 <= height for across, down in map(place, box.findall("g")))
        boxes.append((x, y, x + width, y + height))
    assert len({box.findtext("text") for box in svg.findall("g")}) == len(drawn["replsets"]) + 1
    assert all(a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1] for a, b in combinations(boxes, 2))
