#!/usr/bin/env bash
# Tests against real stores on loopback, installing them first. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

exec ../python.sh -m pytest --quiet -p no:cacheprovider "$@"
