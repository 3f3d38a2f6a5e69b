//! A table whose rows become cards on a phone.

use leptos::{
    prelude::*,
    tachys::view::fragment::{Fragment, IntoFragment},
};

/// Calls `children` for each of `rows`. Each top-level node that it returns is one cell, in the order of `headings`.
#[component]
pub fn Table<Row, RenderRow, Cells>(
    label: &'static str,
    headings: &'static [&'static str],
    rows: Vec<Row>,
    /// Replaces the table if `rows` is empty.
    #[prop(optional)]
    empty_text: &'static str,
    children: RenderRow,
) -> impl IntoView
where
    RenderRow: Fn(Row) -> Cells,
    Cells: IntoFragment,
{
    let rows = rows.into_iter().map(|row| children(row).into_fragment()).collect();
    view! { <TableMarkup label headings rows empty_text /> }
}

/// The part of `Table` that is not generic, so that it is compiled once.
#[component]
fn TableMarkup(
    label: &'static str,
    headings: &'static [&'static str],
    rows: Vec<Fragment>,
    empty_text: &'static str,
) -> impl IntoView {
    if rows.is_empty() {
        return view! { <p class="empty">{empty_text}</p> }.into_any();
    }
    let rows = rows.into_iter().map(|row| {
        let cells = row.nodes.into_iter().zip(headings);
        view! { <tr>{cells.map(|(cell, &heading)| view! { <td data-label=heading>{cell}</td> }).collect_view()}</tr> }
    });
    let header_cells = headings.iter().map(|&heading| view! { <th scope="col">{heading}</th> }).collect_view();
    view! {
        <div class="table-frame" role="region" aria-label=label tabindex="0">
            <table><thead><tr>{header_cells}</tr></thead><tbody>{rows.collect_view()}</tbody></table>
        </div>
    }
    .into_any()
}
