#pragma once

#include <stdint.h>

/* Allocations are numbered as they are asked for. Those from `first` to before `end` are refused. */
struct Shortage {
  _Atomic int64_t asked, refused, first, end;
};

extern struct Shortage* shortage;
