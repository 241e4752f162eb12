require "json"

package = JSON.parse(File.read(File.join(__dir__, "package.json")))

# Here and not in prepare_command, which CocoaPods does not promise to run for a pod in node_modules.
unless File.exist?(File.join(__dir__, "ios", "suri.xcframework"))
  system("sh", File.join(__dir__, "ios", "build-framework"), min_ios_version_supported, exception: true)
end

Pod::Spec.new do |spec|
  spec.name = "SuriReactNative"
  spec.version = package["version"]
  spec.summary = package["description"]
  spec.license = package["license"]
  spec.authors = package["author"]
  spec.homepage = "README.md"
  spec.source = { path: "." }
  spec.platforms = { ios: min_ios_version_supported }

  spec.source_files = "cpp/*.{h,cpp}", "ios/*.mm"
  spec.private_header_files = "cpp/*.h"
  spec.vendored_frameworks = "ios/suri.xcframework"

  install_modules_dependencies(spec)
end
