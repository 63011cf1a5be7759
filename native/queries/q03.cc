// Q3: the items not yet shipped of one market segment's orders.
#include "queries/encoding.h"
#include "queries/queries.h"

namespace teecost {

Query LoadQ3(Columns& columns) {
  const Table c_custkey = columns.Keys("customer.custkey");
  const auto* segment = columns.Values<uint8_t>("customer.mktsegment");
  const Table o_custkey = columns.Keys("orders.custkey");
  const Table o_orderkey = columns.Keys("orders.orderkey");
  const auto* ordered = columns.Values<Date>("orders.orderdate");
  const Table l_orderkey = columns.Keys("lineitem.orderkey");
  const auto* shipped = columns.Values<Date>("lineitem.shipdate");

  return [=](Plan& plan) {
    static constexpr uint8_t kSegments[] = {kBuilding};
    Rows customers = plan.Select(c_custkey, {OneOf{segment, kSegments}});
    Rows orders = plan.Select(o_custkey, {Between<Date>{ordered, INT64_MIN, Day(1995, 3, 15) - 1}});
    Pairs placed = plan.Join(std::move(customers), std::move(orders));
    orders = plan.Rekey(std::move(placed), o_orderkey, Side::kRight);
    Rows items = plan.Select(l_orderkey, {Between<Date>{shipped, Day(1995, 3, 16), INT64_MAX}});
    return plan.CountJoin(std::move(orders), std::move(items));
  };
}

}  // namespace teecost
