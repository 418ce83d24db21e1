"""Size limits on input. Each is well above the values seen in real logs."""

MAX_CELL_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 500
MAX_COLUMNS = 100_000
MAX_DECOMPRESSED_BYTES = 16 * 2**30
MAX_COMPRESSION_RATIO = 200  # Real logs compress by a factor of 5 to 20.
RATIO_EXEMPT_BYTES = 64 * 2**20  # Decompressed size up to which any compression ratio is allowed.
MAX_WORKBOOK_CELLS = 50_000_000
MAX_ARTICLE_BYTES = 64 * 2**20  # One XML record, or one JSON document or line.
MAX_AUTHORS_PER_SUBMISSION = 20_000
MAX_REVIEWS_PER_SUBMISSION = 1_000
