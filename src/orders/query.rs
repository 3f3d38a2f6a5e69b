//! Selects the rows of a batch of keys that may belong to several sales.

use std::collections::BTreeMap;

use doorbuster_domain::ids::{OrderId, SaleId};
use sqlx::{FromRow, MySql, MySqlConnection, QueryBuilder, mysql::MySqlRow};

use crate::infra::{database::push_in_list, error::Result};

/// Order numbers or person ids, grouped by sale.
pub struct KeysBySale(BTreeMap<SaleId, Vec<i64>>);

impl KeysBySale {
    pub fn new(keys: impl IntoIterator<Item = (SaleId, i64)>) -> Self {
        let mut groups: BTreeMap<SaleId, Vec<i64>> = BTreeMap::new();
        for (sale_id, key) in keys {
            groups.entry(sale_id).or_default().push(key);
        }
        Self(groups)
    }

    pub fn from_order_ids(ids: impl IntoIterator<Item = OrderId>) -> Self {
        Self::new(ids.into_iter().map(|id| (id.sale_id, id.number)))
    }

    /// Appends `((sale_id = ? AND column IN (…)) OR …)`, which is false without keys.
    ///
    /// MySQL reads this form as index ranges. For `(sale_id, column) IN (…)` it may scan a table whose statistics are
    /// stale.
    pub fn push_condition(&self, query: &mut QueryBuilder<MySql>, table: &'static str, column: &'static str) {
        query.push("(FALSE");
        for (sale_id, keys) in &self.0 {
            query.push(format_args!(" OR ({table}.sale_id = ")).push_bind(sale_id);
            query.push(format_args!(" AND {table}.{column} IN "));
            push_in_list(query, keys);
            query.push(")");
        }
        query.push(")");
    }

    /// Runs `query`, which has this set's condition. Returns no rows, without a round trip, if there are no keys.
    pub async fn fetch_rows<Row>(
        &self,
        connection: &mut MySqlConnection,
        mut query: QueryBuilder<MySql>,
    ) -> Result<Vec<Row>>
    where
        Row: for<'row> FromRow<'row, MySqlRow> + Send + Unpin,
    {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        // Statements for several sales rarely repeat, and would evict the others from the statement cache.
        Ok(query.build_query_as().persistent(self.0.len() == 1).fetch_all(connection).await?)
    }
}
