"""Finding the text encoder's files."""

import huggingface_hub

from etl.text import encoder


def test_partial_hub_cache_is_completed(monkeypatch, tmp_path):
    def find_cached_file(_, file_name, revision):
        return None if "Pooling" in file_name else str(tmp_path / "partial" / file_name)

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", find_cached_file)
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda *_, **options: str(tmp_path / "complete")
    )
    assert encoder._fetch_from_hub(encoder.DEFAULT_ENCODER) == tmp_path / "complete"
