"""The compiled batch of patients that every interface steps."""
