// With no Gradle project of its own, the module is compiled into the app's native library.
module.exports = {
  dependency: {
    platforms: {
      android: {
        cxxModuleCMakeListsModuleName: "suri_react_native",
        cxxModuleCMakeListsPath: "CMakeLists.txt",
        cxxModuleHeaderName: "SuriModule",
      },
    },
  },
};
