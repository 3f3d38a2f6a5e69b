//! Negative controls for the checker: each removes one guard from the SQL that is sent to MySQL.

use std::time::Duration;

use super::{
    checker::ViolationKind,
    environment::Environment,
    mysql_proxy::SqlRewrite,
    run::{RunConfig, run_seed},
    run_on_new_runtime,
};

/// A single run may not exercise the removed guard, so up to five seeds run.
fn assert_checker_finds(expected_kinds: &[ViolationKind], rewrite: SqlRewrite) {
    let (mut environment, mut found) = (run_on_new_runtime(Environment::on_shared_mysql()), Vec::new());
    for seed in 0..5 {
        let config = RunConfig { seed, faults: Vec::new(), rewrite: Some(rewrite), timeout: Duration::from_secs(3) };
        found.extend(run_on_new_runtime(run_seed(&mut environment, &config)).violations.0.into_keys());
        if expected_kinds.iter().all(|kind| found.contains(kind)) {
            return;
        }
    }
    panic!("the checker found {found:?}, and not all of {expected_kinds:?}");
}

#[test]
fn checker_detects_overselling_without_stock_decrement() {
    assert_checker_finds(&[ViolationKind::Oversold, ViolationKind::Miscounted], |sql, _| {
        sql.replace("CHECK (available >= 0", "CHECK (TRUE OR available >= 0").replace(" available-", " available-0*")
    });
}

#[test]
fn checker_detects_lost_orders_when_commits_roll_back() {
    assert_checker_finds(&[ViolationKind::Lost], |sql, has_written_orders| {
        // Only half of the commits are rolled back, so that the draw can complete.
        if has_written_orders && rand::random_bool(0.5) { sql.replace("COMMIT", "ROLLBACK") } else { sql.to_owned() }
    });
}

#[test]
fn checker_detects_duplicates_and_exceeded_limits_without_order_reads() {
    assert_checker_finds(&[ViolationKind::Duplicated, ViolationKind::OverLimit], |sql, _| {
        sql.replace(" AND person IN (", " AND FALSE AND person IN (")
    });
}

#[test]
fn checker_detects_stranded_units_without_expiry() {
    assert_checker_finds(&[ViolationKind::Stranded], |sql, _| {
        sql.replace("sales WHERE due_at", "sales WHERE FALSE AND due_at")
    });
}
