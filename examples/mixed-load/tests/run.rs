//! Runs the comparison, briefly. How the figures compare is for the benchmarks to say.

use wakeline_testkit::example;

#[test]
fn prints_two_latencies_for_each_load_on_each_runtime() {
    let output = example("mixed-load")
        .args(["--requests", "3"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let table = String::from_utf8(output.stdout).unwrap();
    let rows = Vec::from_iter(table.lines().filter_map(|line| line.split_once(" ms  ")));
    assert_eq!(rows.len(), 3, "{table}");
    for (_, figures) in rows {
        let figures = figures
            .split_whitespace()
            .filter(|word| word.parse::<f64>().is_ok());
        assert_eq!(figures.count(), 4, "{table}");
    }
}
