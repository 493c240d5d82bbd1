"""Limits on input. Each sits well above real use; `docs/commands.md` and `docs/sets.md` state them."""

MIB = 1024 * 1024

USER_FILE_BYTES = 64 * MIB  # one set, task, query, truth, brief or grade file
NESTING = 64  # depth of JSON, TOML and YAML
PLAN_SESSIONS = 1_000_000
PARALLEL = 1024
CORPUS_FILE_BYTES = 8 * MIB  # a larger file is left out of the snapshot, with a warning
CORPUS_BYTES = 2048 * MIB
CORPUS_FILES = 500_000
STREAM_BYTES = 64 * MIB  # one reply of a model, one line of an agent, or the output of one command
PATCH_BYTES = 16 * MIB  # of the files in one session's patch; past it, the largest are left out
MOST_MARKS = 6  # of a set: each has a digit in the lab
