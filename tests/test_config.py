import os

import pytest

from wikimem import config
from wikimem.errors import WikimemError

SETTINGS = """version = 1
# Schlüssel für die Mühle

[embed]
url = "http://embed.invalid/v1"
key = "secret-one"

[llm]
url = "https://chat.invalid/v1"
model = "small"
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("WIKIMEM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WIKIMEM_CONFIG", str(tmp_path / "config.toml"))
    (tmp_path / "config.toml").write_text(SETTINGS, encoding="utf-8")
    return tmp_path / "config.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_table_is_an_endpoint_however_the_file_was_saved(file, encoding):
    file.write_text(SETTINGS, encoding=encoding, newline="\r\n")
    assert config.endpoint("embed") == config.Endpoint("http://embed.invalid/v1", "secret-one")
    assert config.endpoint("llm") == config.Endpoint("https://chat.invalid/v1", model="small")


def test_a_variable_overrides_the_file(monkeypatch):
    monkeypatch.setenv("WIKIMEM_EMBED_KEY", "secret-two\n")
    assert config.endpoint("embed") == config.Endpoint("http://embed.invalid/v1", "secret-two")


def test_the_files_key_does_not_follow_a_url_from_elsewhere(monkeypatch):
    monkeypatch.setenv("WIKIMEM_EMBED_URL", "http://other.invalid/v1")
    assert config.endpoint("embed") == config.Endpoint("http://other.invalid/v1", "")


def test_a_vaults_own_config_names_no_endpoint(tmp_path, monkeypatch):
    (tmp_path / ".wikimem").mkdir()
    (tmp_path / ".wikimem/config.toml").write_text(SETTINGS, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WIKIMEM_VAULT", str(tmp_path))
    monkeypatch.delenv("WIKIMEM_CONFIG")
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert config.config_file().is_relative_to(tmp_path / "home")
    assert config.endpoint("embed") is None


def test_an_endpoint_prints_without_its_secrets():
    endpoint = config.Endpoint("https://me:secret@host.invalid:8443/v1?key=secret", "secret")
    assert endpoint.address == "https://host.invalid:8443/v1"
    assert "secret" not in repr(endpoint)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "version 2.*Upgrade"),
        ("[embed]\nkey = secret", "line 2"),
        ("[embeds]", "'embeds'"),
        ('embed = "secret"', "'embed'"),
        ('[embed]\napi_key = "secret"', "'api_key'"),
        ("[embed]\nurl = 11434", "in quotes"),
        ('[embed]\nurl = "host.invalid:11434"', "URL is not like"),
        ('[embed]\nurl = "http://host.invalid:secret"', "URL is not like"),
        ('[embed]\nurl = "http://host.invalid"\nkey = "“secret”"', "key has a character"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_without_the_key(file, text, cause):
    file.write_text(text, encoding="utf-8")
    with pytest.raises(WikimemError, match=cause) as refusal:
        config.endpoint("embed")
    assert str(file) in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_a_named_file_that_is_missing_is_an_error(file):
    file.unlink()
    with pytest.raises(WikimemError, match="Cannot read"):
        config.endpoint("embed")
