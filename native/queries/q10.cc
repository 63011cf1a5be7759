// Q10: the returned items of one quarter's orders.
#include "queries/encoding.h"
#include "queries/queries.h"

namespace teecost {

Query LoadQ10(Columns& columns) {
  const Table n_nationkey = columns.Keys("nation.nationkey");
  const Table c_custkey = columns.Keys("customer.custkey");
  const Table c_nationkey = columns.Keys("customer.nationkey");
  const Table o_custkey = columns.Keys("orders.custkey");
  const Table o_orderkey = columns.Keys("orders.orderkey");
  const auto* ordered = columns.Values<Date>("orders.orderdate");
  const Table l_orderkey = columns.Keys("lineitem.orderkey");
  const auto* flag = columns.Values<uint8_t>("lineitem.returnflag");

  return [=](Plan& plan) {
    static constexpr uint8_t kReturned[] = {'R'};
    Rows orders =
        plan.Select(o_custkey, {Between<Date>{ordered, Day(1993, 10, 1), Day(1994, 1, 1) - 1}});
    orders = plan.Rekey(plan.Join(c_custkey, std::move(orders)), c_nationkey, Side::kLeft);
    orders = plan.Rekey(plan.Join(n_nationkey, std::move(orders)), o_orderkey, Side::kRight);
    Rows items = plan.Select(l_orderkey, {OneOf{flag, kReturned}});
    return plan.CountJoin(std::move(orders), std::move(items));
  };
}

}  // namespace teecost
