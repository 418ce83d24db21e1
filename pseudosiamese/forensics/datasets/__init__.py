"""Reading tables and documents into a `Corpus`, and splitting it by group."""
