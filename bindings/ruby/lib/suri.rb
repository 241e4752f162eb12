# frozen_string_literal: true

require "json"
require_relative "suri/version"
require_relative "suri/errors"
require_relative "suri/arguments"
require_relative "suri/native"
require_relative "suri/adapter"
require_relative "suri/pictures"
require_relative "suri/reply"
require_relative "suri/stream"
require_relative "suri/model"

# Runs language models.
module Suri
  class << self
    # Gets the engine's warnings through `warn`, as a Logger does. With nil they are dropped.
    attr_accessor :logger

    # Loads a GGUF file or a Hugging Face folder. With a block, closes the model after it and gives its value.
    def load(path, **options)
      model = Model.new(path, **options)
      return model unless block_given?

      yield model
    ensure
      model&.close if block_given?
    end

    # Facts about each Vulkan device. The first call starts the drivers, which can take a second.
    def devices = Native.parse(Native.list_devices).fetch(:devices)

    # A part of a message's content, from the path of a PNG or a JPEG, or from an IO that reads one.
    def image_part(source) = { type: "image_url", image_url: { url: Pictures.data_url(:source, source) } }
  end
end
