"""No part of a value from the environment, or from an ignored file that a run read, is published."""

import base64
import html
import json
import random
import reprlib
import signal
import sqlite3
import string
import textwrap
from contextlib import closing
from urllib.parse import quote, quote_plus

from support import GUARD

from falsify import cli
from falsify.engine import secrets as secrets_module
from falsify.engine.secret_text import SecretText
from falsify.engine.secrets import Secrets
from falsify.model.receipt import AccountEntry, Difference, Receipt, Row

ALPHABETS = (
    string.ascii_letters + string.digits,
    string.hexdigits.lower(),
    string.ascii_letters + string.digits + "+/\n",
    string.ascii_letters + string.digits + "\\'\"<>&%$ \t-_",
    string.ascii_letters + "éßжщ中😀",
)
ESCAPES = (
    str,
    repr,
    ascii,
    json.dumps,
    quote,
    quote_plus,
    html.escape,
    str.upper,
    lambda text: repr(text.encode()),
    lambda text: repr(repr(text)),
    lambda text: repr(json.dumps({"value": text})),
)


def shortenings(text, chance):
    head, tail = chance.randint(6, 14), chance.randint(6, 14)
    yield text
    yield f"{text[:head]}...{text[-tail:]}"
    yield f"{text[:head]}…"
    yield text[chance.randint(0, 9) :][: chance.randint(8, 30)]
    yield textwrap.indent("\n".join(textwrap.wrap(text, 17)), "    ")
    yield f"{text[:head]}\x1b[7m{text[head:]}\x1b[27m"


def test_no_part_is_left_however_a_value_is_shortened_and_escaped():
    chance = random.Random(8)
    for _ in range(60):
        value = "".join(chance.choices(chance.choice(ALPHABETS), k=chance.randint(20, 70)))
        secrets = SecretText(lambda letters, label: False)
        secrets.add_value(value, "$V")
        parts = [part for start in range(len(value) - 5) if (part := value[start : start + 6].lower()).isalnum()]
        for escape in ESCAPES:
            for shown in shortenings(escape(value), chance):
                hidden = secrets.hide(f"-=- {shown} -=-")
                assert not [part for part in parts if part in hidden.lower()], (value, shown, hidden)
                assert hidden.startswith("-=- ")
                assert hidden.endswith(" -=-")
                assert secrets.hide(hidden) == hidden
            assert sum(map(str.isalnum, secrets.hide(escape(value)))) < 20, (value, escape(value))


def test_what_is_left_beside_an_ellipsis_and_an_encoded_header():
    secrets, value = SecretText(lambda letters, label: False), "madeupZq81LmN04xVbT7yKp2RsW9"
    secrets.add_value(value, "$V")
    assert secrets.hide("'Bearer madeu...RsW9'") == "'Bearer $V...$V'"
    assert secrets.hide(reprlib.repr(value * 2)) == "'$V...$V'"
    assert secrets.hide("it was nomade... by hand") == "it was nomade... by hand"
    assert len(secrets.hide(base64.b64encode(f"user:{value}".encode()).decode())) < 16


def test_a_round_number_does_not_hide_timings():
    secrets = SecretText(lambda letters, label: False)
    secrets.add_value("1500000000", "$LIMIT")
    secrets.add_value("111111", "$PIN")
    assert secrets.hide("0.000    0.000    0.291") == "0.000    0.000    0.291"
    assert secrets.hide("pin=111111") == "pin=$PIN"


def test_any_field_is_covered_but_ids_and_tracked_text_stay(shop, monkeypatch):
    large = " ".join(f"filler{number}" for number in range(60_000)) + " wq7madeupLarge "
    shop.write({".gitignore": "*.txt\n", "large.txt": large, "unread.txt": "kx9Unread", "a.md": "warehouse"})
    commit = shop.write({"wide.txt": "PIN=pk52m\n".encode("utf-16")}).commit()
    for name, value in {"SHA": commit, "PROMPT": "warehouse", "TITLE": "Nothing failed", "KEY": "zj3madeupKey"}.items():
        monkeypatch.setenv(name, value)
    secrets = Secrets(shop.root)
    secrets.add_files(["large.txt", "wide.txt", "a.md"])
    difference = Difference("zj3madeupKey", "wq7madeupLarge pk52m", "kx9Unread")
    row = Row(id="m", verdict="survived", cause="Nothing failed in warehouse.", difference=difference)
    shown = secrets.hide_in(Receipt(mutants=[row], commit=commit, cases={"t[zj3madeupKey]": "t"}))
    assert shown.commit == commit
    assert shown.cases == {"t[$KEY]": "t"}
    assert shown.mutants[0].cause == row.cause
    assert shown.mutants[0].difference == Difference("$KEY", "<from large.txt> <from wide.txt>", "kx9Unread")


def test_a_verdict_stays_a_verdict_whatever_a_secret_spells(box, monkeypatch):
    monkeypatch.setenv("AUTH_STATE", "approved-unpinned")
    account = [AccountEntry(file="a.py", status="unpinned")]
    shown = Secrets(box.root).hide_in(Receipt(mutants=[Row(id="m", verdict="proved")], account=account))
    assert shown.mutants[0].verdict == "proved"
    assert shown.account == account


def test_credentials_in_other_wrappings(box, monkeypatch):
    box.write({".gitignore": "*.db\n"}).commit()
    (box.folder / ".netrc").write_text("machine example.invalid password Wd4madeupNetrc")
    with closing(sqlite3.connect(box.root / "dev.db")) as database:
        database.executescript("create table users (token); insert into users values ('Jb8madeupRow')")
    monkeypatch.setenv("SHOP_TOKEN", "zj3madeup")
    monkeypatch.setenv("CONNECTION", "Server=db;Password=q7#x;Port=1")
    secrets = Secrets(box.root)
    secrets.add_files(["dev.db", str(box.folder / ".netrc")])
    assert secrets.hide("Jb8madeupRow, q7#x") == "<from dev.db>, $CONNECTION"
    assert secrets.hide("'Wd4madeupNetrc'") == "'<from .netrc>'"
    assert secrets.hide(f"left: {list(b'zj3madeup')}") == "left: [$SHOP_TOKEN]"
    assert secrets.hide(f"<Buffer {b'zj3madeup'.hex(' ')}>") == "<Buffer $SHOP_TOKEN>"
    assert secrets.hide(f"{{{', '.join(map(hex, b'zj3madeup'))}}}") == "{$SHOP_TOKEN}"


def test_a_secret_in_the_id_of_a_test_reaches_no_spec(shop):
    tests = """
        import os, pytest
        from shop.cart import total

        @pytest.mark.parametrize("token, qty", [(os.environ["SHOP_TOKEN"], -1), ("other", 0)])
        def test_negative(token, qty):
            assert total(5, qty) == 0
        """
    shop.env["SHOP_TOKEN"] = "Zq81LmN04xVbT7"
    shop.write({"tests/test_cart.py": tests}).spec('id = "guard"\ndelete_guard = "qty < 0"')
    done = shop.run("pin", "--format", "json", "--debug")
    assert done.verdicts == {"guard": "proved"}
    assert 'falsifier = "tests/test_cart.py::test_negative[*--1]"' in shop.read("mutants/cart.toml")
    assert "LmN04x" not in done.text


def test_standard_error_hides_what_is_known(box, monkeypatch, capsys):
    monkeypatch.setenv("SHOP_TOKEN", "Zq81LmN04xVbT7")
    monkeypatch.setattr(secrets_module, "_projects", {box.root: Secrets(box.root)})
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert cli.main(["-C", "Zq81LmN04xVbT7", "list"]) == 2
    assert "`$SHOP_TOKEN` is not a folder" in capsys.readouterr().err


def test_no_report_of_any_format_and_no_cached_row_has_a_secret(shop):
    key = "-----BEGIN MADE UP-----\nQm7madeupLineOne4xT\nRv2madeupLineTwo9kP\n-----END MADE UP-----"
    variables = {"SHOP_TOKEN": "Zq81LmN04xVbT7yKp2RsW9cDe5FgH3jA6uYo", "SIGNING": key, "SHARE": "Hn4\\tw\\Xc8\\bq1Jd"}
    variables["DATABASE_URL"] = "postgres://shop:k9%40Lw@db.example.invalid/shop"
    tests = """
        import os, pathlib, urllib.parse, pytest, local
        from shop.cart import total
        VALUES = [os.environ[name] for name in ("SHOP_TOKEN", "SIGNING", "SHARE")]
        VALUES += [urllib.parse.unquote(urllib.parse.urlparse(os.environ["DATABASE_URL"]).password), local.API]
        VALUES += [pathlib.Path(".env").read_text().split("=")[1].strip()]

        @pytest.mark.parametrize("value", VALUES)
        def test_negative(value):
            assert f"Bearer {value} {total(5, -1)}" == f"Bearer {value} 0"
        """
    shop.write({".gitignore": ".env\nlocal.py\ngate.cfg\nreports\n", "tests/test_cart.py": tests})
    shop.write({".env": "DB=Yt5vB3nmQ\n", "src/local.py": 'API = "Ue6rK0pzW7"\n', "gate.cfg": "Fs2dG8hjL4\n"})
    shop.write({"falsify.toml": '[gates]\nshow = "cat gate.cfg; echo $SHOP_TOKEN | cut -c 9-20; false"'})
    ignored = 'id = "local"\nfile = "src/local.py"\ntext = { from = "API", to = "API = B" }\nexpect = "green"'
    shop.spec(f'{GUARD}\nfailures = "any"', f'{ignored}\nsuite = ["tests"]').commit()
    done = shop.check("--gates", **variables)
    assert done.verdicts == {"guard": "proved", "local": "proved"}
    assert "$SHOP_TOKEN" in done.out
    again = shop.check(**variables)
    assert again.rows["local"]["cached"]
    published = done.text + again.text + shop.read("reports/falsify.md")
    published += (shop.root / ".falsify/cache").read_bytes().decode(errors="replace")
    for part in ("Zq81L", "jA6uYo", "04xVbT", "LineOne", "LineTwo", "Xc8", "k9@Lw", "Yt5vB", "Ue6rK", "Fs2dG"):
        assert part not in published


def test_a_built_bundle_hides_its_secrets_and_no_chance_match(box):
    bundle = "var n=717,passed=1;" * 300 + 'var apiKey="hunter-two",t="zq81kfm20xw7"'
    box.write({".gitignore": "dist/\n", "dist/index.mjs": bundle}).commit()
    secrets = Secrets(box.root)
    secrets.add_files(["dist/index.mjs"])
    assert secrets.hide("2 failed, 717 passed") == "2 failed, 717 passed"
    assert secrets.hide("hunter-two zq81kfm2") == "<from index.mjs> <from index.mjs>"


def test_a_folder_of_build_outputs_hides_its_secrets_and_no_chance_match(box):
    outputs = {"target/CACHEDIR.TAG": "", "target/lib.rmeta": b"\0rust\0n717passed\0zq81kfm20xw7\0"}
    box.write({".gitignore": "target/\n", **outputs}).commit()
    secrets = Secrets(box.root)
    secrets.add_files(outputs)
    assert secrets.hide("2 failed, 717 passed: zq81kfm2") == "2 failed, 717 passed: <from lib.rmeta>"


def test_a_search_path_with_a_missing_folder_is_no_secret(box, monkeypatch):
    monkeypatch.setenv("TOOL_PATH", f"{box.folder}:/no/wqzkvjx")
    monkeypatch.setenv("TOOL_KEY", "/usr:/no/zq81kfm20xw7")
    secrets = Secrets(box.root)
    assert secrets.hide("/no/wqzkvjx zq81kfm20xw7") == "/no/wqzkvjx $TOOL_KEY"
