"""The program that verifies a local chain for the dashboard: `python -m witseal.dashboard.checking DATA_DIR SEGMENT`.

It prints what `witseal verify --content --json` would, after asking each notary what it holds.
"""

import json
import sys
from typing import Any

from witseal.errors import InputError, StorageError
from witseal.sealing.asking import ask_notaries, with_answers
from witseal.sealing.segment_verdict import verify_segment
from witseal.settings.settings import Settings
from witseal.store.reading import view_chain


def check(settings: Settings) -> dict[str, Any]:
    try:
        answers, trust = ask_notaries(settings)
        with view_chain(settings.data_dir, settings.segment) as chain:
            return with_answers(verify_segment(chain, content=True, trust=trust), answers).as_json()
    except (InputError, StorageError) as error:
        return {"verdict": None, "reason": str(error)}


if __name__ == "__main__":
    print(json.dumps(check(Settings(sys.argv[1], sys.argv[2]))))
