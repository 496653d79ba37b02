"""Maximum input sizes. Each is far above realistic use."""

MAX_FILE_BYTES = 4 * 2**30
MAX_PASSAGE_CHARS = 20_000_000
MAX_QUESTION_CHARS = 10_000
# The format gives its array of 8-byte tokens at most 4 GiB.
MAX_DOCBIN_TOKENS = 500_000_000
