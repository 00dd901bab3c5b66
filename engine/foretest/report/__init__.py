"""What a finished study looks like: its page, its summary and its folder."""
