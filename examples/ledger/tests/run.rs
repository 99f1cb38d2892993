//! Runs the example as a user would.

use std::process::Output;

fn ledger(args: &[&str], seed: &str) -> (Output, String) {
    let mut command = wakeline_testkit::example("ledger");
    command
        .args(args)
        .env("WAKELINE_SEED", seed)
        .env_remove("RUST_BACKTRACE");
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, errors)
}

#[test]
fn a_seed_finds_the_double_payment_and_the_fix_passes_it() {
    let (output, errors) = ledger(&[], "");
    assert!(
        !output.status.success() && errors.contains("but 50 was paid"),
        "{errors}"
    );
    let seed = errors
        .split("WAKELINE_SEED=")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    assert!(ledger(&[], seed).1.contains("but 50 was paid"));
    assert!(ledger(&["--fixed"], seed).0.status.success());
}

#[test]
fn the_fix_passes_many_seeds() {
    let (output, errors) = ledger(&["--fixed", "--seeds=40"], "");
    assert!(output.status.success(), "{errors}");
}

#[test]
fn two_processes_see_the_same_histories() {
    let [first, second] = [(); 2].map(|()| ledger(&["--digests", "--seeds=10"], "").0);
    assert!(first.status.success());
    assert_eq!(String::from_utf8_lossy(&first.stdout).lines().count(), 10);
    assert_eq!(first.stdout, second.stdout);
}
