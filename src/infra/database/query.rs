//! Helpers for queries with bound parameters.

use sqlx::{Encode, MySql, QueryBuilder, Type};

/// Appends `(?, ?, …)` with `values` bound, for an `IN` condition. No values give `(NULL)`, which matches no row.
///
/// The last value is repeated until the count is a power of two, so that lists of any length share a few prepared
/// statements. A statement takes at most 65,535 parameters, so pass at most 32,768 values.
pub fn push_in_list<'value, Value>(query: &mut QueryBuilder<MySql>, values: impl IntoIterator<Item = Value>)
where
    Value: Clone + Encode<'value, MySql> + Type<MySql>,
{
    let mut values = Vec::from_iter(values);
    let Some(last) = values.last().cloned() else {
        query.push("(NULL)");
        return;
    };
    values.resize(values.len().next_power_of_two(), last);
    let mut list = query.push("(").separated(",");
    for value in values {
        list.push_bind(value);
    }
    query.push(")");
}
