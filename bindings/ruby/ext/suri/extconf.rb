# frozen_string_literal: true

require "mkmf"

# The engine's sources are around the gem in a checkout, and inside it once it is packed.
scripts = %w[../../../.. ../../engine].map { File.expand_path("#{_1}/cmake/PackageLibrary.cmake", __dir__) }
script = scripts.find { File.file?(_1) } or abort "the engine's sources are missing from this gem"
case system("cmake", "-DOUTPUT=library", "-P", script)
when nil then abort "suri needs CMake 3.25 or later"
when false then abort "the engine could not be built"
end

apple = RUBY_PLATFORM.include?("darwin")
library = apple ? "libsuri.1.dylib" : "libsuri.so.1"

# rubocop:disable Style/GlobalVars
$INCFLAGS << " -Ilibrary/include"
$CFLAGS << " -std=gnu11 -fvisibility=hidden"
$LOCAL_LIBS << " library/#{library}"
$DLDFLAGS << (apple ? " -Wl,-rpath,@loader_path" : " -Wl,-rpath,'$$ORIGIN'")
# rubocop:enable Style/GlobalVars

create_makefile("suri/suri_native")

File.write("Makefile", <<~MAKE, mode: "a")

  install-so: install-engine
  install-engine: $(DLLIB)
  \t$(Q) $(MAKEDIRS) $(RUBYARCHDIR)
  \t$(INSTALL_PROG) library/#{library} $(RUBYARCHDIR)
MAKE
