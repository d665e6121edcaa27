#!/usr/bin/env bash
# Tests Delta tables, with the deltalake package as their writer and reader. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

exec ../python.sh -m pytest --quiet -p no:cacheprovider "$@"
