import json

import pytest

from symgm import InputError, verify


def test_too_much_text_is_refused_but_a_notebooks_pictures_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr("symgm.manuscript.source.files.MAX_TEXT", 100)
    words, picture = ({"cell_type": kind, "source": ["$$1+1=2$$"]} for kind in ("markdown", "code"))
    (path := tmp_path / "a.ipynb").write_text(json.dumps({"cells": [words, *[picture] * 50]}))
    assert [x.verdict for x in verify(path)] == ["proved"]
    for name in (path, tmp_path / "a.tex"):
        name.write_text(json.dumps({"cells": [words] * 50}))
        with pytest.raises(InputError, match="at most 100 are read"):
            verify(name)
