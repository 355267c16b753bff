class ClientError(Exception):
    """Ends the command with its message, on one line."""


class UnavailableError(ClientError):
    """The service did not answer, or is not ready. It may do so later."""
