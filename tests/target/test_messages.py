"""Notifiers, and the delivery of alarms to them. Every receiver is one that the test starts on loopback."""

import asyncio
import json
import logging
import re
import socket
import threading
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from dbos import DBOS
from sqlalchemy import delete, func, select, update
from standardwebhooks import WebhookVerificationError

from faultferry.errors import OptionError, SiteError
from faultferry.recordings.reading import find_files
from faultferry.service.message_schemas import NewNotifier
from faultferry.site.jobs import queue
from faultferry.site.jobs.supervisor import Supervisor
from faultferry.site.settings import WorkerSettings
from faultferry.site.store.database import migrate
from faultferry.site.store.paging import Paging
from faultferry.site.store.site import Site
from faultferry.site.store.tables import JobRow, WorkerRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms import states
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.cli import app
from faultferry_target.definition import SITE
from faultferry_target.messages import content, deliveries, links, rules, services, webhooks, workflow
from faultferry_target.messages.metrics import undelivered_messages
from faultferry_target.messages.tables import DeliveryRow, NotifierRow
from faultferry_target.tables import AssetRow, SourceRow, TagRow
from support import READING, run, wait_for
from support.browser import Browser, errors_in
from support.receivers import MailServer, Webhook

HIDDEN = "kept-out-of-sight"


class Plant:
    """A target site's state, with no API. Its jobs are the toy's, so its workers start without torch."""

    def __init__(self, home, database_url=None):
        self.settings = WorkerSettings(home=home, database_url=database_url)
        self.site = Site(replace(SITE, task="toy_task:task"), home, self.settings)
        migrate(self.site.engine, SITE.folder / "migrations")
        DBOS.migrate(self.site.engine.url.render_as_string(hide_password=False))
        links.remember_public_url(self.site, "https://plant.example.com/")
        with self.site.writing() as session:
            session.add(SourceRow(name="maker", url="", token="", public_key=""))

    def do(self, rule, *arguments):
        with self.site.sessions() as session:
            result = rule(UnitOfWork(self.site, session, "ann"), *arguments)
            session.commit()
        return result

    def add(self, name, url, *tags):
        return self.do(rules.add_notifier, NewNotifier(name=name, url=url, tags=tags))

    def alarm(self, asset, *tags, then=(), **facts):
        """Raise one for a new asset. All of its events are in one transaction."""
        with self.site.writing() as session:
            tagged = [TagRow(tag=tag) for tag in tags]
            row = AssetRow(name=asset, source_id=1, model="rig", active_model=1, tags=tagged)
            facts = {"label": "outer", "severity": 2.5, "reason": "2 of 5 are not healthy."} | facts
            alarm = AlarmRow(asset=row, kind="fault", since=datetime(2026, 3, 1, 14, 30, tzinfo=UTC), **facts)
            for event in ("raised", *then):
                if event == "cleared":
                    states.clear(session, alarm, "New bearing.", "ann")
                else:
                    states.announce(session, alarm, event)
        return alarm.id

    def deliveries(self, notifier=None):
        with self.site.sessions() as session:
            listed = deliveries.list_deliveries(session, Paging()).items
        return [each for each in reversed(listed) if notifier in (None, each.notifier)]

    def attempt(self, delivery, courier=None):
        """One, as a worker makes it. False if it must be tried again."""
        with suppress(workflow.NotYet):
            asyncio.run((courier or workflow.Courier(self.site)).attempt(delivery.id, "line"))
            return True
        return False

    def execute(self, statement):
        with self.site.writing() as session:
            session.execute(statement)

    def scalar(self, query):
        with self.site.sessions() as session:
            return session.scalar(query)

    def rows_of(self, *tables):
        prefix = "" if self.site.is_embedded else "dbos."
        with self.site.engine.connect() as connection:
            names = [table.replace("dbos.", prefix) for table in tables]
            return [tuple(row) for name in names for row in connection.exec_driver_sql(f"SELECT * FROM {name}")]


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    return Plant(tmp_path_factory.mktemp("plant"))


@pytest.fixture
def plant(migrated):
    """With no worker, so that a test makes each attempt."""
    yield migrated
    for table in (NotifierRow, TagRow, AssetRow):
        migrated.execute(delete(table))


@pytest.fixture
def receiver():
    with Webhook() as receiver:
        yield receiver


def test_a_webhook_gets_signed_json_under_one_id_until_it_takes_it(plant, receiver):
    secret = plant.add("hook", f"{receiver.url}/in?key={HIDDEN}").secret
    alarm = plant.alarm("pump-7", "north", evidence=["vibration at 3.585 orders"])
    receiver.status, receiver.body = 503, HIDDEN.encode()
    assert not plant.attempt(*plant.deliveries())
    (waiting,) = plant.deliveries()
    assert (waiting.state, waiting.error) == ("waiting", "The receiver answered 503 Service Unavailable.")
    receiver.status = 202
    assert plant.attempt(waiting)
    assert plant.attempt(waiting), "as a worker does that takes over before DBOS has heard"
    assert [(each.state, each.attempts, each.error) for each in plant.deliveries()] == [("delivered", 2, None)]

    first, second = receiver.received
    assert (first.id, first.body, first.path) == (second.id, second.body, f"/in?key={HIDDEN}")
    assert first.id == waiting.id
    assert second.verified(secret)["type"] == "alarm.raised"
    with pytest.raises(WebhookVerificationError):
        second.verified(webhooks.new_secret())
    assert second.data == {
        "title": "pump-7: alarm raised: outer",
        "reason": "2 of 5 are not healthy.",
        "event": "raised",
        "alarm": alarm,
        "asset": "pump-7",
        "tags": ["north"],
        "kind": "fault",
        "label": "outer",
        "severity": 2.5,
        "since": "2026-03-01T14:30:00Z",
        "evidence": ["vibration at 3.585 orders"],
        "actor": None,
        "link": f"https://plant.example.com/console/alarms/{alarm}",
    }


def test_an_email_is_plain_text_in_which_names_stay_text(plant):
    with MailServer() as server:
        assert plant.add("crew", server.url).secret is None
        plant.add("wrong", server.url.replace(server.PASSWORD, HIDDEN) + "&optional=yes")
        alarm = plant.alarm(
            "pump-7", label="<b>é</b>\nBcc: x@example.com", reason="<i>Two</i>\nBy: x", then=["cleared"]
        )
        assert all(map(plant.attempt, plant.deliveries("crew")))
        assert not plant.attempt(plant.deliveries("wrong")[0])
    raised, cleared = server.received
    assert raised["Subject"] == "pump-7: alarm raised: <b>é</b> Bcc: x@example.com"
    assert (raised["To"], raised["Bcc"], raised.get_content_type()) == ("crew@example.com", None, "text/plain")
    assert raised.get_content().splitlines() == [
        "Since: 2026-03-01 14:30 UTC",
        "Why: <i>Two</i> By: x",
        "Severity: 2.50, where 1 is the limit",
        f"https://plant.example.com/console/alarms/{alarm}",
    ]
    assert cleared.get_content().splitlines()[1:-1] == ["Why: New bearing.", "By: ann"]
    assert plant.deliveries("wrong")[0].error.startswith("The service could not be reached, or refused it.")


def test_a_notifier_is_for_all_assets_or_for_any_of_its_tags(plant, receiver):
    plant.alarm("before", "north")
    for name, *tags in (["all"], ["either", "north", "east"], ["south", "south"]):
        plant.add(name, receiver.url, *tags)
    plant.alarm("a", "north", "east")
    plant.alarm("b")
    assert sorted((each.title[0], each.notifier) for each in plant.deliveries()) == [
        ("a", "all"),
        ("a", "either"),
        ("b", "all"),
    ]


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (f"127.0.0.1/{HIDDEN}", "starts with its scheme"),
        (f"http://127.0.0.1/{HIDDEN}\nhttp://127.0.0.1", "Give one"),
        (f"https:///{HIDDEN}", "not a web address"),
        (f"http://127.0.0.1:{HIDDEN}", "not a web address"),
        (f"http://127.0.0.1:70000/{HIDDEN}", "not a web address"),
        (f"nosuch://{HIDDEN}", "Apprise cannot use"),
        (f"tgram://{HIDDEN}", "Apprise cannot use"),
        ("SYSLOG://", "own machine"),
        (f"cups:///{HIDDEN}", "own machine"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_and_not_quoted(plant, url, words):
    with pytest.raises(OptionError, match=words) as refusal:
        plant.add("bad", url)
    assert HIDDEN not in str(refusal.value)
    assert plant.scalar(select(NotifierRow)) is None


def test_a_url_cannot_have_apprise_read_a_file(receiver, tmp_path):
    (template := tmp_path / "card.json").write_text(json.dumps({"type": "message", "attachments": [HIDDEN]}))
    url = f"workflow://127.0.0.1:{receiver.port}/id/signature"
    services.check_url(url)
    with pytest.raises(OptionError, match="names a file"):
        services.check_url(f"{url}?template={template}")


@pytest.mark.parametrize("url", ["http://127.0.0.1:{}", "json://127.0.0.1:{}?redirect=yes"])
def test_no_redirect_is_followed(plant, receiver, url):
    with Webhook() as elsewhere:
        receiver.status, receiver.headers = 307, {"Location": elsewhere.url}
        plant.add("moved", url.format(receiver.port))
        plant.alarm("pump")
        assert not plant.attempt(*plant.deliveries())
        assert (len(receiver.received), elsewhere.received) == (1, [])


def test_an_answer_that_never_ends_is_cut_off(monkeypatch):
    def drip():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nSlow: ")
            while not done.wait(0.02):
                connection.sendall(b"z")

    monkeypatch.setattr(webhooks, "SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done, url = threading.Event(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=drip, daemon=True).start()
        error = webhooks.send(url, webhooks.new_secret(), "msg_1", datetime.now(UTC), content.TEST)
        done.set()
    assert error == "The receiver did not answer within 0.3 s."


@pytest.mark.parametrize("is_loopback", [False, True])
def test_a_webhook_goes_by_the_proxy_unless_it_is_on_loopback(receiver, monkeypatch, is_loopback):
    with Webhook() as proxy:
        monkeypatch.setattr("faultferry.service.proxies.getproxies", lambda: {"http": proxy.url})
        monkeypatch.setattr("faultferry.service.proxies.proxy_bypass", lambda _: False)
        monkeypatch.setattr("faultferry.service.proxies.is_loopback", lambda _: is_loopback)
        assert webhooks.send(receiver.url, webhooks.new_secret(), "msg_1", datetime.now(UTC), content.TEST) is None
    assert (len(receiver.received), len(proxy.received)) == ((1, 0) if is_loopback else (0, 1))


def test_a_message_fails_after_a_day_of_tries_and_is_forgotten_after_a_month(plant, receiver, caplog):
    def metrics():
        with plant.site.sessions() as session:
            return {each.labels["state"]: each.value for each in next(undelivered_messages(session)).samples}

    receiver.status, long_ago = 500, datetime.now(UTC) - timedelta(days=31)
    plant.add("hook", receiver.url)
    plant.alarm("pump", then=["worsened"])
    first, second = plant.deliveries()
    plant.execute(update(DeliveryRow).values(attempts=100))
    assert not plant.attempt(first)
    plant.execute(update(DeliveryRow).values(attempts=0, created_at=long_ago))
    assert not plant.attempt(first), "the site may have been off all that time"
    plant.execute(update(DeliveryRow).values(attempts=100))
    assert metrics() == {"waiting": 2, "failed": 0}
    with caplog.at_level(logging.WARNING):
        assert plant.attempt(first)
    assert "A message failed: The receiver answered 500" in caplog.text
    assert metrics() == {"waiting": 1, "failed": 1}

    deliveries.forget_old_deliveries(plant.site)
    assert [each.state for each in plant.deliveries()] == ["failed", "waiting"]
    plant.execute(update(DeliveryRow).values(attempted_at=long_ago))
    deliveries.forget_old_deliveries(plant.site)
    assert [each.id for each in plant.deliveries()] == [second.id]


def test_a_message_is_not_sent_again_because_the_disk_was_full(plant, receiver, monkeypatch):
    def full(*_):
        raise SiteError(507, "The disk is full.")

    plant.add("hook", receiver.url)
    plant.alarm("pump")
    courier = workflow.Courier(plant.site)
    with monkeypatch.context() as patch:
        patch.setattr(courier, "_record", full)
        assert not plant.attempt(*plant.deliveries(), courier)
    assert plant.attempt(*plant.deliveries(), courier)
    assert (len(receiver.received), plant.deliveries()[0].state) == (1, "delivered")


def test_nothing_is_sent_for_a_removed_notifier_or_a_deleted_asset(plant, receiver):
    plant.add("hook", receiver.url)
    plant.alarm("pump")
    plant.alarm("fan")
    queued = plant.deliveries()
    plant.execute(delete(AssetRow).filter_by(name="pump"))
    assert plant.deliveries() == queued[1:]
    assert plant.do(rules.remove_notifier, "hook").waiting == 1
    plant.add("hook", receiver.url)
    assert all(map(plant.attempt, queued))
    assert (receiver.received, plant.deliveries()) == ([], [])


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
@pytest.mark.kills
def test_messages_arrive_in_order_through_a_long_job_outages_and_a_kill(
    database, request, tmp_path, monkeypatch, capfd
):
    def events(receiver):
        return [each.data["event"] for each in receiver.received if each.data["asset"] == "pump"]

    def job_state():
        return plant.scalar(select(JobRow.state))

    plant = Plant(tmp_path, request.getfixturevalue("postgres").new_database() if database == "postgresql" else None)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support" / "toy"), prepend=":")
    plant.do(queue.enqueue, [JobRow(subject="toy", request={"gate": str(tmp_path / "never")})])
    others = psutil.Process().children()
    with (
        Webhook() as hanging,
        Webhook(up=False) as down,
        Webhook() as chat,
        Supervisor(plant.site, plant.settings),
    ):
        hanging.answering.clear()
        chat.status, chat.body, chat.headers = 403, HIDDEN.encode(), {"Bad Header": ""}  # at which urllib3 warns
        secrets = [
            plant.add("hanging", f"{hanging.url}/{HIDDEN}").secret,
            plant.add("down", f"http://ann:{HIDDEN}@127.0.0.1:{down.port}", "north").secret,
        ]
        plant.add("chat", f"json://127.0.0.1:{chat.port}/{HIDDEN}", "north")
        wait_for(lambda: job_state() == "running")
        for number in range(2 * workflow.AT_ONCE):
            plant.alarm(f"fan-{number}")
        wait_for(lambda: len(hanging.received) == workflow.AT_ONCE)

        story = ["raised", "worsened", "renamed", "unshelved", "cleared"]
        plant.alarm("pump", "north", then=story[1:])
        wait_for(lambda: plant.deliveries("down")[0].error and plant.deliveries("chat")[0].error)
        assert plant.deliveries("down")[0].error.startswith("The connection was refused.")
        down.come_up()
        wait_for(lambda: [each.state for each in plant.deliveries("down")] == ["delivered"] * len(story))
        assert (events(down), job_state()) == (story, "running")

        interrupted, lease = {each.id for each in hanging.received}, plant.scalar(select(WorkerRow.key))
        (worker,) = set(psutil.Process().children()) - set(others)
        worker.kill()
        wait_for(lambda: plant.scalar(select(WorkerRow.key)) != lease)
        hanging.received.clear()
        hanging.answering.set()
        seen = plant.rows_of("dbos.workflow_status", "dbos.operation_outputs", "deliveries")
        plant.do(rules.remove_notifier, "chat")
        wait_for(lambda: not plant.scalar(select(func.count()).where(DeliveryRow.state != "delivered")))
        assert sorted(each.id for each in hanging.received) == sorted(each.id for each in plant.deliveries("hanging"))
        assert interrupted < {each.id for each in hanging.received}
        assert (events(hanging), events(down)) == (story, story)
        finished = plant.deliveries("down")[0].id
        wait_for(lambda: finished not in {row[0] for row in plant.rows_of("dbos.workflow_status")})

    log = capfd.readouterr().err
    assert "A message will be tried again: The connection was refused." in log
    seen = log + str([*seen, *plant.rows_of("dbos.workflow_status", "dbos.operation_outputs", "audit")])
    assert [each for each in (HIDDEN, *secrets) if each in seen] == []


def test_an_administrator_adds_tests_and_removes_a_notifier_by_command(target, asset, name, folders, receiver):
    def command(*arguments, **options):
        return run(app, *arguments, "--home", target.home, **options).output

    secret = command("add-notifier", name, "-", "--tag", name, stdin=f"{receiver.url}/{HIDDEN}\n").splitlines()[-1]
    assert "already a notifier" in command("add-notifier", name, receiver.url, status=1)
    assert command("test-notifier", name) == f"The message to {name} was delivered.\n"
    assert receiver.received[0].verified(secret)["type"] == "test"
    receiver.status = 404
    assert "failed. The receiver answered 404 Not Found." in command("test-notifier", name, status=1)

    receiver.status = 200
    target.client.change_asset(asset, tags=[name])
    target.client.diagnose(asset, find_files(folders / "lab" / "jam"), READING)
    (alarm,) = target.client.alarms(asset=asset)
    wait_for(lambda: target.client.deliveries(name)[0].state == "delivered")
    told = receiver.received[2].verified(secret)["data"]
    assert (told["asset"], told["label"], told["link"]) == (asset, "jam", f"{target.url}/console/alarms/{alarm.id}")

    shown = command("deliveries", "--notifier", name) + command("notifiers") + command("notifiers", "--json")
    assert re.search(rf"{asset}: alarm raised: jam +delivered.*Not Found.*{name} +http +{name} +0 +0", shown, re.S)
    target.client.delete_asset(asset)
    assert [each.alarm for each in target.client.deliveries(name)] == [None, None]
    assert command("remove-notifier", name) == f"Removed {name}.\n"
    assert "There is no notifier" in command("test-notifier", name, status=1)
    entries = [each for each in target.client.audit() if each.subject == f"notifier {name}"]
    assert [each.action for each in entries] == ["added", "tested", "tested", "removed"]
    assert [each for each in (HIDDEN, secret, str(receiver.port)) if each in shown + str(entries)] == []


def test_the_console_shows_the_secret_once_and_why_a_test_failed(target, name, receiver):
    with closing(Browser(target)) as browser:
        refused = browser.submit("/notifiers", name=name, url=f"nosuch://{HIDDEN}")
        assert "Apprise cannot use" in errors_in(refused)[""]
        added = browser.submit("/notifiers", name=name, url=f"{receiver.url}/{HIDDEN}", tags=f"{name}, other")
        secret = re.search(r"whsec_[^<]+", added.text)[0]
        receiver.status, receiver.body = 401, HIDDEN.encode()
        browser.submit(f"/notifiers/{name}/test")
        page = browser.text_of("/notifiers")
        assert page.count("The receiver answered 401 Unauthorized.") == 2, "in the notice, and among the deliveries"
        assert receiver.received[0].verified(secret)
        assert f"{name}, other" in page
        assert secret not in page
        assert HIDDEN not in refused.text + added.text + page
        receiver.status = 200
        browser.submit(f"/notifiers/{name}/test")
        assert "Delivered" in browser.text_of("/notifiers")
        failures = browser.text_of("/notifiers?failures=true")
        assert ("401 Unauthorized" in failures, "Delivered" in failures) == (True, False)
        browser.submit(f"/notifiers/{name}/remove")
    assert name not in [each.name for each in target.client.notifiers()]
