"""Tables that several signals share, each computed once per snapshot."""
