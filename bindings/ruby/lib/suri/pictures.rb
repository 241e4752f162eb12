# frozen_string_literal: true

module Suri
  # Pictures from files and IOs, as requests take them. Not part of the gem's API.
  module Pictures
    class << self
      # A Pathname has `read` too, but gives text.
      def data_url(name, source)
        is_open = source.respond_to?(:read) && !source.respond_to?(:binread)
        bytes = (is_open ? source.read : File.binread(Arguments.path(name, source))).b
        "data:image/#{bytes.start_with?("\x89PNG".b) ? "png" : "jpeg"};base64,#{[bytes].pack("m0")}"
      rescue SystemCallError => e
        raise FileError, "#{name}: #{e.message}"
      end

      # A String is a URL already.
      def urls(images)
        Arguments.instance(:images, images, Array)
        images.map { _1.is_a?(String) ? _1 : data_url("each of images", _1) }
      end
    end
  end
end
