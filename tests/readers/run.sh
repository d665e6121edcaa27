#!/usr/bin/env bash
# Has pinned old readers read each kind of output, installing them first. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

exec ../python.sh -m pytest --quiet -p no:cacheprovider "$@"
