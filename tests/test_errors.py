import shutil
from importlib.util import module_from_spec, spec_from_file_location

from witseal import errors


def test_a_failure_after_an_upgrade_asks_for_a_restart(tmp_path):
    installed = shutil.copy(errors.__file__, tmp_path / "errors.py")
    spec = spec_from_file_location("errors", installed)
    spec.loader.exec_module(loaded := module_from_spec(spec))
    assert loaded.describe_bug(ImportError("gone")) == "internal error: ImportError: gone"
    shutil.copy(installed, tmp_path / "newer.py").replace(installed)
    assert "restart it" in loaded.describe_bug(ImportError("gone"))
