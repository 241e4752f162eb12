AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: [build/**/*, engine/**/*]

Layout/LineLength:
  Max: 110

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# These are llama_cpp's names.
Naming/MethodParameterName:
  AllowedNames: [at, id, k, m, mu, p, p0, p1, z]

Naming/AccessorMethodName:
  Exclude: [lib/suri/llama_cpp/samplers.rb]

Metrics/ParameterLists:
  CountKeywordArgs: false

Metrics/AbcSize:
  Max: 25
  Exclude: [test/**/*]

Metrics/CyclomaticComplexity:
  Max: 10

Metrics/PerceivedComplexity:
  Max: 10

Metrics/MethodLength:
  Max: 20

Metrics/ClassLength:
  Max: 200

Metrics/ModuleLength:
  Max: 200
