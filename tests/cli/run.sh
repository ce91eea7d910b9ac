#!/bin/bash
# Tests horae-jobs on one engine: run.sh sqlite|postgres.
ENGINE=$1 PYTHONPATH=tests/cli exec python3 -B -m unittest -v commands_cases operating_cases \
    values_cases "$1_cases"
