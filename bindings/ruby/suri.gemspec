# frozen_string_literal: true

require "fileutils"
require_relative "lib/suri/version"

# A packed gem carries the engine's sources. Bundler reads this file too, but builds inside its own clone.
if defined?(Gem::Commands::BuildCommand)
  root = File.expand_path("../..", __dir__)
  system("cmake", "-DSOURCES=#{__dir__}/engine", "-P", "#{root}/cmake/PackageLibrary.cmake", exception: true)
  FileUtils.cp("#{root}/LICENSE", __dir__)
end

Gem::Specification.new do |spec|
  spec.name = "suri"
  spec.version = Suri::VERSION
  spec.authors = ["The suri authors"]
  spec.license = "MIT"
  spec.summary = "Runs language models: chat, tools, schemas and embeddings"
  spec.description = "Ruby bindings for the suri engine, with the API of llama_cpp 0.13 beside their own."
  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["CMake 3.25 and a C++20 compiler",
                       "fmt, libjpeg-turbo, libpng, PCRE2, utf8proc, xxHash and nlohmann/json"]
  spec.extensions = ["ext/suri/extconf.rb"]
  spec.files = Dir.glob(%w[README.md LICENSE lib/**/*.rb sig/**/*.rbs ext/suri/*.{c,h,rb} engine/**/*],
                        base: __dir__).select { |path| File.file?(File.join(__dir__, path)) }
  spec.metadata["rubygems_mfa_required"] = "true"
end
