# frozen_string_literal: true

module Suri
  VERSION = "0.1.0"
end
