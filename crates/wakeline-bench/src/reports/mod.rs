//! The reports. Each prints Markdown as its figures arrive.

pub(crate) mod build;
mod chart;
pub(crate) mod comparison;
pub(crate) mod diagnostics;
pub(crate) mod growth;
pub(crate) mod programs;

fn flavour(threads: u8) -> &'static str {
    match threads {
        1 => "1 thread",
        _ => "2 workers",
    }
}

/// Starts a table under a heading.
fn print_head(title: &str, columns: &[String]) {
    println!("\n### {title}\n");
    print_row(columns);
    println!("|---|{}", "--:|".repeat(columns.len() - 1));
}

fn print_row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}
