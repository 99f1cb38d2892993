//! Runs the example as a user would.

use std::process::Output;

fn ledger(args: &[&str], variables: &[(&str, &str)]) -> (Output, String) {
    let mut command = wakeline_testkit::example("ledger");
    command
        .args(args)
        .env_remove("WAKELINE_SEED")
        .env_remove("WAKELINE_SEEDS")
        .env_remove("WAKELINE_FAULTS")
        .envs(variables.iter().copied())
        .env_remove("RUST_BACKTRACE");
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, errors)
}

#[test]
fn a_seed_finds_each_bug_with_a_fault_or_two_and_the_fix_passes_them() {
    for bug in [
        "double-payment",
        "no-flush",
        "no-sync",
        "rename-before-sync",
    ] {
        // Off Unix, no disk is simulated.
        if cfg!(not(unix)) && bug != "double-payment" {
            continue;
        }
        let (output, errors) = ledger(&["--bug", bug], &[]);
        assert!(!output.status.success(), "{bug}");
        let (_, rest) = errors.split_once("replay that with ").expect(&errors);
        let words = rest.lines().next().unwrap().split(' ');
        let replay: Vec<_> = words.map(|word| word.split_once('=').unwrap()).collect();
        let faults = replay[1].1;
        assert!(
            faults != "none" && faults.split(',').count() <= 2,
            "{errors}"
        );
        let (_, errors) = ledger(&["--bug", bug], &replay);
        assert!(errors.contains("but 50 was paid"), "{errors}");
        assert!(ledger(&["--fixed"], &replay).0.status.success());
    }
}

#[test]
fn the_fix_passes_many_seeds() {
    let (output, errors) = ledger(&["--fixed", "--seeds=40"], &[]);
    assert!(output.status.success(), "{errors}");
}

#[test]
fn a_seed_has_the_same_history_in_a_sweep_as_alone() {
    let digests = |variables: &[(&str, &str)]| {
        let (output, errors) = ledger(&["--digests", "--seeds=10"], variables);
        assert!(output.status.success(), "{errors}");
        String::from_utf8(output.stdout).unwrap()
    };
    let alone = (5..15).map(|seed| seed.to_string()).collect::<Vec<_>>();
    let alone = alone
        .iter()
        .map(|seed| digests(&[("WAKELINE_SEED", &**seed)]));
    let alone: String = alone.collect();
    assert_eq!(alone.lines().count(), 10);
    assert_eq!(digests(&[("WAKELINE_SEEDS", "5..")]), alone);
}
