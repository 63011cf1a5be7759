// Q12: the items of one year that left in time by mail or ship, and arrived late.
#include "queries/encoding.h"
#include "queries/queries.h"

namespace teecost {

Query LoadQ12(Columns& columns) {
  const Table o_orderkey = columns.Keys("orders.orderkey");
  const Table l_orderkey = columns.Keys("lineitem.orderkey");
  const auto* mode = columns.Values<uint8_t>("lineitem.shipmode");
  const auto* shipped = columns.Values<Date>("lineitem.shipdate");
  const auto* committed = columns.Values<Date>("lineitem.commitdate");
  const auto* received = columns.Values<Date>("lineitem.receiptdate");

  return [=](Plan& plan) {
    static constexpr uint8_t kModes[] = {kMail, kShip};
    // The first two leave one row in 23, so most of the other dates and keys are never fetched.
    Rows items =
        plan.Select(l_orderkey, {OneOf{mode, kModes},
                                 Between<Date>{received, Day(1994, 1, 1), Day(1995, 1, 1) - 1},
                                 Earlier{committed, received}, Earlier{shipped, committed}});
    return plan.CountJoin(o_orderkey, std::move(items));
  };
}

}  // namespace teecost
