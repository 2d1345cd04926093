"""When alarms are raised, change and clear, on made-up diagnoses in a site's own database."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import update

from faultferry.errors import FaultFerryError
from faultferry.service.alarm_schemas import AlarmFilter, Shelving, TagSettings
from faultferry.service.target_schemas import AssetChanges
from faultferry.site.store.database import migrate
from faultferry.site.store.paging import Paging
from faultferry.site.store.site import Site
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms import rules, tags, timers
from faultferry_target.alarms.conditions import note_arrival
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.assets.rules import change_asset, delete_asset
from faultferry_target.fleet.rules import get_asset
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow, PulledRow, SourceRow, TagRow
from support.states import SITES, migrations_of

START = datetime(2026, 1, 1, tzinfo=UTC)
# One letter for each file: healthy, two faults, unfamiliar, a broken channel, stopped. A capital is twice as severe.
FILES = {
    ".": {"label": "healthy", "healthy": True, "suspect": False, "severity": 0.5},
    "j": {"label": "jam"},
    "s": {"label": "spall"},
    "u": {"unfamiliar": True},
    "b": {"unfamiliar": True, "problems": ['Channel "current" is flat.']},
    "-": {"unfamiliar": True, "stopped": True, "suspect": None},
}
numbers = itertools.count()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(SITES["target"], tmp_path_factory.mktemp("alarms"))
    migrate(site.engine, migrations_of("target"))
    source = SourceRow(name="maker", url="", token="", public_key="")
    with site.writing() as session:
        session.add(PulledRow(source=source, name="rig", version=1, digest="", size=0, manifest_json=""))
    return site


class Machine:
    def __init__(self, site, *own_tags):
        self.site, self.name, self.hours = site, f"m{next(numbers)}", 0
        with site.writing() as session:
            asset = AssetRow(name=self.name, source_id=1, model="rig", active_model=1)
            asset.tags = [TagRow(tag=tag) for tag in own_tags]
            session.add(AssetModelRow(asset=asset, pulled_id=1, number=1, digest="", manifest_json=""))
        self.id = asset.id

    def shows(self, letters):
        with self.site.writing() as session:
            for letter in letters:
                self.hours += 1
                fields = {"label": "healthy", "healthy": False, "unfamiliar": False, "suspect": True, "problems": []}
                fields |= {"severity": 2.4 if letter.isupper() else 1.2} | FILES[letter.lower()]
                fields |= {"model": 1, "samples_hash": "", "recording": "", "confidence": 1, "timeline": []}
                session.add(DiagnosisRow(asset_id=self.id, recorded_at=START + timedelta(hours=self.hours), **fields))
                session.flush()
                note_arrival(session, self.id, is_suspect=bool(fields["suspect"]))
        return self

    def do(self, rule, *arguments):
        with self.site.sessions.begin() as session:
            return rule(UnitOfWork(self.site, session, "ann"), *arguments)

    def alarms(self, state="all"):
        with self.site.sessions() as session:
            return rules.list_alarms(session, AlarmFilter(asset=self.name, state=state), Paging()).items[::-1]

    def history(self):
        return [" ".join([each.kind, *(event.event for event in each.events)]) for each in self.alarms()]

    def asset(self):
        with self.site.sessions() as session:
            return get_asset(session, self.name)


@pytest.mark.parametrize(
    ("files", "history"),
    [
        ("..j....j....u", []),
        ("----------", []),
        ("j---------j", ["fault raised"]),
        ("j...u", ["fault raised"]),
        ("jj....j...j....j.j.......j", ["fault raised"]),
        ("jj........", ["fault raised"]),
        ("jj.........", ["fault raised cleared"]),
        ("jj.........jj", ["fault raised cleared", "fault raised"]),
        ("jjJjJj", ["fault raised"]),
        ("jjJJJJjjJJ", ["fault raised worsened"]),
        ("uujjuujjsjssjj", ["fault raised renamed renamed"]),
        ("bbbbbb", ["channel raised"]),
        ("bb.........", ["channel raised cleared"]),
        ("jb", ["fault raised"]),
        ("jj" + "b" * 12, ["fault raised", "channel raised"]),
    ],
)
def test_one_episode_is_one_alarm_of_the_right_kind(site, files, history):
    assert Machine(site).shows(files).history() == history


@settings(max_examples=25)
@given(st.text(".....jJsub-", max_size=40))
def test_attention_comes_with_two_of_five_and_never_outlasts_ten(site, files):
    machine, running = Machine(site).shows(files), files.replace("-", "")
    raised, held = (len(running[-count:].replace(".", "")) >= 2 for count in (5, 10))
    assert raised <= machine.asset().attention <= held
    assert machine.asset().attention == any(each.state != "cleared" for each in machine.alarms())


def test_it_stays_listed_until_someone_has_seen_it_and_says_who_did_what(site):
    machine = Machine(site).shows(".jj" + "." * 9)
    (alarm,) = machine.alarms("open")
    assert (alarm.state, alarm.label, alarm.since) == ("cleared", "jam", START + timedelta(hours=2))
    assert (machine.asset().alarms, machine.asset().attention) == (1, False)
    with pytest.raises(FaultFerryError, match="already cleared"):
        machine.do(rules.shelve, alarm.id, Shelving(hours=1))
    seen = machine.do(rules.acknowledge, alarm.id, "greased it").events[-1]
    assert (seen.event, seen.actor, seen.comment) == ("acknowledged", "ann", "greased it")
    assert (machine.alarms("open"), machine.asset().alarms) == ([], 0)


def test_an_acknowledged_or_shelved_alarm_comes_back_when_it_gets_much_worse(site):
    for rule, argument, state in (
        (rules.acknowledge, "", "acknowledged"),
        (rules.shelve, Shelving(hours=9), "shelved"),
    ):
        machine = Machine(site).shows("jj")
        machine.do(rule, machine.alarms()[0].id, argument)
        assert [each.state for each in machine.shows("jjj").alarms("open")] == [state]
        assert machine.asset().attention == (state != "shelved")
        assert [each.state for each in machine.shows("JJ").alarms("open")] == ["raised"]


def test_shelving_ends_at_its_time(site):
    machine = Machine(site).shows("jj")
    (alarm,) = machine.alarms()
    with pytest.raises(FaultFerryError, match="has passed"):
        machine.do(rules.shelve, alarm.id, Shelving(until=START))
    machine.do(rules.shelve, alarm.id, Shelving(hours=1))
    timers.end_shelving(site)
    assert not machine.asset().attention
    with site.writing() as session:
        session.execute(update(AlarmRow).filter_by(id=alarm.id).values(shelved_until=START))
    for _ in range(2):
        timers.end_shelving(site)
    assert (machine.history(), machine.asset().attention) == (["fault raised shelved unshelved"], True)


def test_after_it_is_cleared_by_hand_only_the_fault_itself_raises_another(site):
    machine = Machine(site).shows("jj")
    machine.do(rules.clear, machine.alarms()[0].id, "")
    assert machine.shows(".").alarms("open") == []
    assert machine.shows("j").history() == ["fault raised cleared", "fault raised"]


def test_silence_is_one_alarm_that_a_stopped_machines_recording_clears(site, monkeypatch):
    machine = Machine(site).shows("..")  # recorded long ago, but only just arrived
    timers.raise_for_silence(site)
    assert machine.history() == []
    with site.writing() as session:
        session.execute(update(AssetRow).filter_by(id=machine.id).values(heard_at=START))
    monkeypatch.setattr(timers, "_STARTED", datetime.now(UTC))
    timers.raise_for_silence(site)
    assert machine.history() == [], "the site itself has only just started"
    monkeypatch.setattr(timers, "_STARTED", START)
    for _ in range(2):
        timers.raise_for_silence(site)
    assert (machine.history(), machine.asset().attention) == (["silent raised"], False)
    machine.shows("-")
    timers.raise_for_silence(site)
    assert machine.history() == ["silent raised cleared"]


def test_sensitivity_is_the_assets_own_or_its_tags_highest(site):
    machine = Machine(site, "noisy", "critical")
    machine.do(tags.change_tag, "noisy", TagSettings(sensitivity="low"))
    assert machine.shows("jjj").history() == []
    assert machine.shows("j").history() == ["fault raised"]
    other = Machine(site, "noisy", "critical").shows("j")
    other.do(tags.change_tag, "critical", TagSettings(sensitivity="high"))
    assert other.history() == ["fault raised"]
    own = Machine(site, "critical")
    own.do(change_asset, own.name, AssetChanges(sensitivity="normal"))
    assert own.shows("j").history() == []


def test_a_replacement_clears_it_and_undoing_that_raises_it_again(site):
    machine = Machine(site).shows("jj")
    machine.do(change_asset, machine.name, AssetChanges(replaced_at=START + timedelta(days=1)))
    assert (machine.alarms("open"), machine.asset().needs_baseline) == ([], True)
    machine.do(change_asset, machine.name, AssetChanges(replaced_at=None))
    assert machine.history() == ["fault raised cleared", "fault raised"]
    machine.do(delete_asset, machine.name)
    with site.sessions() as session:
        assert session.query(AlarmRow).filter_by(asset_id=machine.id).count() == 0
