#!/usr/bin/env bash
# Tests the wheel that run.sh has installed, with the oldest engines that the package declares. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

cache=${PARQUET_REBASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/parquet-rebase}
home=$cache/python-oldest
if ! cmp --silent oldest.txt "$home/oldest.txt"; then
    python3 -m venv --clear "$home"
    # The shared fixtures import the last three.
    "$home/bin/python" -m pip install --quiet --disable-pip-version-check --requirement oldest.txt \
        $(grep --extended-regexp '^(pytest|boto3|azure-storage-blob)==' ../requirements.txt)
    cp oldest.txt "$home"
fi
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$cache/wheel-dev/site exec "$home/bin/python" -m pytest --quiet -p no:cacheprovider \
    test_engines.py test_frames.py test_like_their_readers.py test_predicates.py test_sources.py "$@"
