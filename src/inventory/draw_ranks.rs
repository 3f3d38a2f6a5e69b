//! Reading the ranks that a draw has assigned.

use std::collections::{BTreeSet, HashMap};

use doorbuster_domain::{ids::SaleId, waitlist::DrawPart};
use sqlx::{MySqlConnection, QueryBuilder};

use crate::infra::{database::push_in_list, error::Result};

/// Returns the rank of each of `entry_numbers`, which must be entries of the draw. The map is empty before the draw.
pub async fn load_draw_ranks(
    connection: &mut MySqlConnection,
    sale_id: SaleId,
    entry_numbers: &[i64],
) -> Result<HashMap<i64, i64>> {
    if entry_numbers.is_empty() {
        return Ok(HashMap::new());
    }
    let mut query = QueryBuilder::new("SELECT part, turns FROM draw_parts WHERE sale_id = ");
    query.push_bind(sale_id).push(" AND part IN ");
    push_in_list(&mut query, entry_numbers.iter().map(|number| DrawPart::find_index(*number)).collect::<BTreeSet<_>>());
    let parts: HashMap<i64, Vec<u8>> = query.build_query_as().fetch_all(connection).await?.into_iter().collect();
    let find_rank =
        |&number: &i64| Some((number, DrawPart::decode_rank(parts.get(&DrawPart::find_index(number))?, number)?));
    Ok(entry_numbers.iter().filter_map(find_rank).collect())
}
