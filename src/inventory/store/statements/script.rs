//! SQL literals, and a builder of scripts that fit MySQL's packet limit.

use std::{
    collections::BTreeMap,
    fmt::{self, Arguments, Display, Write},
};

/// A packet ends after the statement or row that passes this size. MariaDB's default limit is 16 MB.
const TARGET_PACKET_BYTES: usize = 2 << 20;

/// Any bytes as a hexadecimal literal.
pub struct Bytes<'value>(pub &'value [u8]);

impl Display for Bytes<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("X'")?;
        formatter.write_str(&hex::encode(self.0))?;
        formatter.write_char('\'')
    }
}

/// Any text as a hexadecimal literal, which no character and no SQL mode can break out of.
pub struct Text<'value>(pub &'value str);

impl Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("_utf8mb4 ")?;
        Bytes(self.0.as_bytes()).fmt(formatter)
    }
}

pub struct Nullable<Value>(pub Option<Value>);

impl<Value: Display> Display for Nullable<Value> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(formatter),
            None => formatter.write_str("NULL"),
        }
    }
}

/// Joins `items` with commas.
pub fn join<Item: Display>(items: impl IntoIterator<Item = Item>) -> String {
    let mut list = String::new();
    items.into_iter().for_each(|item| _ = write!(list, "{item},"));
    list.pop();
    list
}

/// A row's columns with the SQL expressions of their new values.
pub type Assignments = Vec<(&'static str, String)>;

pub struct Script {
    full_packets: Vec<String>,
    packet: String,
}

impl Script {
    pub fn new(first_statements: String) -> Self {
        Self { full_packets: Vec::new(), packet: first_statements }
    }

    pub fn into_packets(mut self) -> Vec<String> {
        self.full_packets.push(self.packet);
        self.full_packets
    }

    pub fn push(&mut self, statement: Arguments) {
        let _ = write!(self.packet, "{statement};");
        if self.packet.len() > TARGET_PACKET_BYTES {
            self.full_packets.push(std::mem::take(&mut self.packet));
        }
    }

    /// Inserts `rows` into `target`, and ends each statement with `suffix`. `write_row` writes a row's values.
    pub fn insert<Row>(
        &mut self,
        target: &str,
        rows: impl IntoIterator<Item = Row>,
        suffix: &str,
        mut write_row: impl FnMut(&mut String, Row) -> fmt::Result,
    ) {
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let _ = write!(self.packet, "INSERT INTO {target} VALUES ");
            for row in rows.by_ref() {
                self.packet.push('(');
                let _ = write_row(&mut self.packet, row);
                self.packet.push_str("),");
                if self.packet.len() > TARGET_PACKET_BYTES {
                    break;
                }
            }
            self.packet.pop();
            self.push(format_args!("{suffix}"));
        }
    }

    /// Gives each row its own assignments, in one statement. `key_column` identifies a row among those that match `filter`,
    /// which is empty or ends in `AND`.
    pub fn update(
        &mut self,
        table: &str,
        filter: &str,
        key_column: &str,
        rows: impl IntoIterator<Item = (i64, Assignments)>,
    ) {
        let mut keys = Vec::new();
        let mut columns: BTreeMap<&str, Vec<(i64, String)>> = BTreeMap::new();
        for (key, assignments) in rows.into_iter().filter(|(_, assignments)| !assignments.is_empty()) {
            keys.push(key);
            assignments.into_iter().for_each(|(column, value)| columns.entry(column).or_default().push((key, value)));
        }
        if keys.is_empty() {
            return;
        }
        let assignments = join(columns.iter().map(|(column, values)| {
            let (keys, column) = (&keys, *column);
            fmt::from_fn(move |formatter| {
                if values.len() == keys.len() && values.iter().all(|(_, value)| *value == values[0].1) {
                    return write!(formatter, "{column} = {}", values[0].1);
                }
                write!(formatter, "{column} = CASE {key_column}")?;
                values.iter().try_for_each(|(key, value)| write!(formatter, " WHEN {key} THEN {value}"))?;
                write!(formatter, " ELSE {column} END")
            })
        }));
        let keys = join(keys);
        self.push(format_args!(
            "UPDATE {table} FORCE INDEX (PRIMARY) SET {assignments} WHERE {filter} {key_column} IN ({keys})"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_insert_is_split_into_whole_statements() {
        let mut script = Script::new(String::new());
        script.insert("t", 0..5, " SUFFIX", |sql, _| write!(sql, "{}", Bytes(&vec![0; TARGET_PACKET_BYTES / 4])));
        let packets = script.into_packets();
        assert_eq!(packets.iter().map(|packet| packet.matches("X'").count()).collect::<Vec<_>>(), [2, 2, 1]);
        assert!(
            packets.iter().all(|packet| packet.starts_with("INSERT INTO t VALUES (") && packet.ends_with(") SUFFIX;"))
        );
    }
}
