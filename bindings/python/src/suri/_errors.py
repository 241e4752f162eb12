"""The exceptions for which Python has none of its own."""


class Error(Exception):
    """The base of suri's own exceptions."""


class FormatError(Error, ValueError):
    """A file, a template or a grammar is damaged."""


class UnsupportedError(Error, NotImplementedError):
    """The request is valid, but not implemented."""


class LimitError(Error, ValueError):
    """Something does not fit the context, the memory or a documented limit."""


class ClosedError(Error, ValueError):
    """The model was closed, or belongs to the parent of this process."""
