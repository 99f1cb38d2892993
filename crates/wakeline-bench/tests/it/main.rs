//! The benchmark runs. What it measures is not judged here.

use std::process::Command;

#[test]
fn a_comparison_prints_a_row_for_each_flavour_and_draws_a_chart() {
    let directory = tempfile::tempdir().unwrap();
    let chart = directory.path().join("chart.svg");
    let output = Command::new(env!("CARGO_BIN_EXE_wakeline-bench"))
        .args(["fairness", "--runs=1", "--chart"])
        .arg(&chart)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");

    let table = String::from_utf8(output.stdout).unwrap();
    let rows = table.lines().filter(|line| line.starts_with("| fairness"));
    let ratios: Vec<_> = rows.map(|row| row.matches("x ±").count()).collect();
    assert_eq!(ratios, [2, 2], "{table}");
    let bars = std::fs::read_to_string(chart).unwrap();
    // One of each colour is in the legend.
    for class in [r#"class="grey""#, r#"class="poll""#] {
        assert_eq!(bars.matches(class).count(), 2, "{bars}");
    }
}
