"""The web application of the review queue: HTML pages and a JSON API over ``pseudosiamese.review``."""
