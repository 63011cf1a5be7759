"""The keys in the metadata of a notebook's outputs by which the report finds an item's parts."""

# Each has the item's id: on its picture or table, and on the notes below that.
MARK, NOTES = "teecost_item", "teecost_notes"
