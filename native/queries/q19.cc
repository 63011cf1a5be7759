// Q19: the items of three kinds of part that went by air and were delivered in person.
#include "queries/encoding.h"
#include "queries/queries.h"

namespace teecost {
namespace {

constexpr size_t kKinds = 3, kContainersOfKind = 4;
constexpr uint8_t kBrands[kKinds] = {12, 23, 34};
constexpr uint8_t kLargestSize[kKinds] = {5, 10, 15};
constexpr float kLeast[kKinds] = {1, 10, 20}, kMost[kKinds] = {11, 20, 30};
constexpr uint8_t kContainers[kKinds * kContainersOfKind] = {
    Container(kSm, kCase), Container(kSm, kBox),  Container(kSm, kPack), Container(kSm, kPkg),
    Container(kMed, kBag), Container(kMed, kBox), Container(kMed, kPkg), Container(kMed, kPack),
    Container(kLg, kCase), Container(kLg, kBox),  Container(kLg, kPack), Container(kLg, kPkg)};
constexpr uint8_t kModes[] = {kAir, kAirReg};
constexpr uint8_t kInstructions[] = {kDeliverInPerson};

}  // namespace

Query LoadQ19(Columns& columns) {
  const Table p_partkey = columns.Keys("part.partkey");
  const auto* brand = columns.Values<uint8_t>("part.brand");
  const auto* size = columns.Values<uint8_t>("part.size");
  const auto* container = columns.Values<uint8_t>("part.container");
  const Table l_partkey = columns.Keys("lineitem.partkey");
  const auto* mode = columns.Values<uint8_t>("lineitem.shipmode");
  const auto* instruction = columns.Values<uint8_t>("lineitem.shipinstruct");
  const auto* quantity = columns.Values<float>("lineitem.quantity");

  const auto of_one_kind = [=](uint32_t part, uint32_t item) {
    for (size_t kind = 0; kind < kKinds; ++kind) {
      if (brand[part] != kBrands[kind]) continue;
      const std::span own(kContainers + kind * kContainersOfKind, kContainersOfKind);
      return size[part] <= kLargestSize[kind] && OneOf{container, own}.Holds(part) &&
             Between<float>{quantity, kLeast[kind], kMost[kind]}.Holds(item);
    }
    return false;
  };
  return [=](Plan& plan) {
    // Each table first loses the rows that fit none of the kinds.
    Rows parts = plan.Select(p_partkey, {OneOf{brand, kBrands}, Between<uint8_t>{size, 1, 15},
                                         OneOf{container, kContainers}});
    Rows items = plan.Select(l_partkey, {OneOf{mode, kModes}, OneOf{instruction, kInstructions},
                                         Between<float>{quantity, 1, 30}});
    return plan.CountIf(plan.Join(std::move(parts), std::move(items)), of_one_kind);
  };
}

}  // namespace teecost
