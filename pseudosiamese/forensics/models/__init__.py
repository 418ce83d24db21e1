"""The trainable methods. `text_model.METHODS` lists them by task."""
