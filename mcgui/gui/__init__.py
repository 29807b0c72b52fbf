"""The desktop app. Nothing else imports Qt."""
