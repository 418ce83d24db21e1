"""Who is who: names, accounts and institutions. Scoring, access control and erasure all decide it here."""
