"""HotCRP's downloads. They identify a person only by email, so the email is the person id."""
