// The operators of one run of a query. Each is a phase: selection_1, selection_2, join_1 and so on.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "joins/join.h"
#include "queries/conditions.h"

namespace teecost {

// Keys, each with the number of a row: a whole column, or what an operator gave.
struct Rows {
  Rows(Table all = {}) : table(all) {}

  Table table;
  Array<Tuple> storage;
};

// The row numbers of a join's left and right input that belong together.
struct Pairs {
  Result result;
  // Whether the right input was the build side.
  bool swapped;
};

enum class Side { kLeft, kRight };

// An operator takes its inputs over, so that giving their memory back is part of its phase.
class Plan {
 public:
  // `variant` is that of the radix join.
  Plan(const std::string& variant, Team& team, Memory& memory, Phases& phases);

  Rows Select(Table keys, std::initializer_list<Condition> conditions);

  // Both build on `left`, as the paper does. `tuned` builds on the smaller input.
  Pairs Join(Rows left, Rows right);
  Answer CountJoin(Rows left, Rows right);

  // The input of a further join: for each pair, the key in `keys` at its row of `side`, with the
  // number of its right row.
  Rows Rekey(Pairs pairs, Table keys, Side side);

  // A selection on pairs. It meets so few rows that it needs no vectors.
  Answer CountIf(Pairs pairs, const std::function<bool(uint32_t left, uint32_t right)>& holds);

 private:
  Pairs RunJoin(Rows left, Rows right, Memory* stored);
  void Time(const std::string& kind, int& count, const std::function<void()>& work);

  const teecost::Join join_;
  const bool builds_smaller_;
  Team& team_;
  Memory& memory_;
  Phases& phases_;
  int selections_ = 0, joins_ = 0, copies_ = 0;
};

}  // namespace teecost
