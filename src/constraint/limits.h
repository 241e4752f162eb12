#pragma once

#include <cstddef>
#include <cstdint>

namespace suri::constraint {

inline constexpr size_t kMaxGrammarBytes = size_t{2} << 20;  // of GBNF, or of one pattern
inline constexpr size_t kMaxSchemaBytes = size_t{16} << 20;
inline constexpr size_t kMaxSiteBytes = 8192;  // of a subschema's pointer and base URI together
inline constexpr size_t kMaxTriggerBytes = 1024;
inline constexpr int kMaxNesting = 256;             // of groups, and of references that lead to each other
inline constexpr int kMaxRepeatSigns = 4;           // in a row, as in x+?
inline constexpr int kMaxLanguageStates = 500'000;  // of the automaton for a pattern or a list of strings
inline constexpr size_t kMaxLanguageWork = 20'000'000;  // edges, and members of the sets behind the states
inline constexpr int kMaxNetworkNodes = 2'000'000;      // of a grammar with its repetitions written out
inline constexpr size_t kMaxAlternatives = 4096;        // of one type, at one place of a schema
inline constexpr size_t kMaxTerms = 100'000;            // subschemas, and combinations of them
inline constexpr size_t kMaxSchemaWork = 5'000'000;     // properties and alternatives compared
inline constexpr size_t kMaxListedValues = 1024;        // of a finite set whose members must not repeat
inline constexpr uint32_t kMaxReadings = 1'000'000;     // of an ambiguous text, at one byte

// For all the patterns and schemas of a request together; see CompileBudget.
inline constexpr size_t kMaxCompileSteps = 100'000'000;
inline constexpr size_t kCompileStepsPerTool = 50'000;

// For one mask, token or look ahead; see Automaton::spend.
inline constexpr int64_t kMaxMatchSteps = 100'000'000;
inline constexpr int64_t kMatchStepsPerByte = 1000;  // of a text that is given

// For a length or a count.
inline constexpr uint32_t kUnbounded = UINT32_MAX;

}  // namespace suri::constraint
