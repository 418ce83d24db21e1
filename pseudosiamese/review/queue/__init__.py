"""Lists of submissions: the queue, search results and the audit sample."""
