#pragma once

#include "sampling/candidates.h"

// The samplers that look only at the distribution. Each leaves at least `min_keep` tokens, if it has as many.
namespace suri {

// The fewest likeliest tokens whose probabilities add up to p.
void cut_top_p(Candidates& candidates, float p, size_t min_keep);

// The tokens whose surprise is closest to the entropy, up to a sum of p.
void cut_typical(Candidates& candidates, float p, size_t min_keep);

// Where the sorted probabilities have used up a share z of their curvature.
void cut_tail(Candidates& candidates, float z, size_t min_keep);

// The tokens within n standard deviations of the best logit.
void cut_top_n_sigma(Candidates& candidates, float n);

// Of the tokens that reach the threshold, only the least likely.
void cut_top_choices(Candidates& candidates, float threshold, size_t min_keep);

// The entropy as a share of that of an even choice.
double relative_entropy(Candidates& candidates);

// Mirostat 1 and 2, with the surprise `mu` in bits.
void cut_by_zipf_estimate(Candidates& candidates, double mu, size_t vocabulary, size_t fitted = 100);
void cut_by_surprise(Candidates& candidates, double mu);

}  // namespace suri
