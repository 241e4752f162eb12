# frozen_string_literal: true

module Suri
  # Any failure but a wrong argument, which is an ArgumentError.
  class Error < RuntimeError; end

  # A file, a template or a grammar is damaged.
  class FormatError < Error; end

  # Valid, but not implemented.
  class UnsupportedError < Error; end

  # It does not fit the context, the memory or a documented limit.
  class LimitError < Error; end

  # The system refused, as for a file that is missing.
  class FileError < Error; end

  # The model was closed, or belongs to the parent of this process.
  class ClosedError < Error; end
end
