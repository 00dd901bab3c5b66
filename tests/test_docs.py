"""The manual's examples and the configs in runs/ work as they stand."""

import re
from pathlib import Path

import pytest

import foretest
from foretest import hookspecs

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page in sorted((ROOT / "docs").glob("*.md"))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}
SMALL = {"data.synthetic.stocks": 2, "data.synthetic.days": 70, "data.synthetic.articles": 300}
FEW_ROUNDS = {f"signals.{name}.refine": 1 for name in ("measure", "groups", "gaps")}
LONGER = {
    "text-network": {"data.synthetic.days": 260},
    "svr-cross-validation": {"data.synthetic.stocks": 1, **FEW_ROUNDS},
    "svr-training-length": {"data.synthetic.stocks": 1, "split.sweep.window": [45, 60], "signals.rbf_svr.refine": 1},
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = EXAMPLES[name]
    if offered := re.search(r'def foretest_(\w+)\(.*\n +return \{"(\w+)"', code):
        Path("plugin.py").write_text(code, encoding="utf-8")
        config = {"plugins": ["plugin.py"], "strategies": {"basket": {}}, offered[1]: {offered[2]: {}}}
        print(foretest.run(config, overrides=SMALL))
        assert offered[2] in capsys.readouterr().out
    else:
        exec(code, {})
        assert capsys.readouterr().out


@pytest.mark.parametrize("config", sorted((ROOT / "runs").glob("*.toml")), ids=lambda path: path.stem)
def test_configs_run(config, tmp_path):
    assert (
        foretest.run(config, overrides=SMALL | LONGER.get(config.stem, {}), out=tmp_path / "out").accuracy["n"].min()
        > 0
    )


def test_every_hook_is_in_the_manual():
    manual = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    hooks = {name: hook for name, hook in vars(hookspecs).items() if name.startswith("foretest_")}
    assert [name for name, hook in hooks.items() if f"`{name}`" not in manual or not hook.__doc__] == []
