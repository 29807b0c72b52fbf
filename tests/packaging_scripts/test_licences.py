import json
import sys

import licences


def test_each_library_of_a_conda_python_gets_its_notice(tmp_path, monkeypatch, capsys):
    def made(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    for name, notice in (("ssl", "licenses/LICENSE"), ("sqlite", "about.json"), ("tk", "licenses/terms")):
        made(f"cache/{name}/info/{notice}", f"Terms of {name}")
        link = {"source": str(tmp_path / "cache" / name)}
        record = {"name": name, "version": "1", "files": [f"Library/bin/{name}.dll"], "link": link}
        made(f"python/conda-meta/{name}.json", json.dumps(record))
    made("python/LICENSE_PYTHON.txt")
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "python"))
    monkeypatch.setattr(licences, "_python_packages", lambda unclaimed: ())
    bundled = ["Library/bin/ssl.dll", "Library/bin/sqlite.dll", "python313.dll", "VCRUNTIME140.dll", "../other.dll"]

    licences.write_licences(out := tmp_path / "out", [made(f"python/{name}") for name in bundled])

    assert (out / "ssl-1" / "LICENSE").read_text("utf-8") == "Terms of ssl"
    assert (out / "sqlite-1" / "about.json").exists() and not (out / "tk-1").exists()
    assert any(out.glob("Python-*/LICENSE_PYTHON.txt")) and any(out.glob("Microsoft-runtime/*"))
    assert capsys.readouterr().err.endswith("add the licences of: other.dll\n")
