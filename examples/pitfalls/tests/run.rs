//! Runs the example.

#[test]
fn each_mistake_is_diagnosed_and_each_correction_is_clean() {
    let output =
        wakeline_testkit::watchdog(|| wakeline_testkit::example("pitfalls").output().unwrap());
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}");
    let mut rest = text.as_str();
    for expected in [
        "\"napper\" (spawned at ",
        "has blocked its thread for over 100ms",
        "Corrected, it finishes with no warning.",
        "is pending and no waker is left",
        "Corrected, it finishes with no warning.",
        "deadlock: a cycle",
        "Corrected, it finishes with no warning.",
        "As written, it saves 0 times.",
        "Corrected, it saves 1 time.",
        "With no seed, it passes: true.",
        "fails. Replayed, it passes: false.",
        "Corrected, all 100 seeds pass.",
        "probable deadlock",
        "futurelock",
        "Corrected, it finishes with no warning.",
        "probable deadlock",
        "1 of 1 queued",
        "Corrected, it finishes with no warning.",
        "awaits \"the price\": oneshot channel of u32",
        "at pitfalls::unanswered_request (",
    ] {
        let found = rest.split_once(expected);
        rest = found
            .unwrap_or_else(|| panic!("no {expected:?} where expected in:\n{text}"))
            .1;
    }
}
