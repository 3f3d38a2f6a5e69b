//! Cursor pagination.

/// Truncates `items`, which were loaded with a limit of `page_size + 1`. Returns the last one if another page follows.
pub fn truncate_to_page<Item>(items: &mut Vec<Item>, page_size: usize) -> Option<&Item> {
    let has_next_page = items.len() > page_size;
    items.truncate(page_size);
    items.last().filter(|_| has_next_page)
}
