#!/usr/bin/env bash
# Builds the Python wheel without optimization, installs it into the cache folder, and tests it. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

site=$(./install.sh dev)
PYTHONPATH=$site PATH=$site/bin:$PATH exec ../python.sh -m pytest --quiet -p no:cacheprovider "$@"
