use rustix::process::Signal;
use wakeline_testkit::eventually;

use crate::program::{Program, console};
use crate::terminal::Terminal;

const DOWN: &str = "\x1b[B";
const END: &str = "\x1b[F";
const ESCAPE: &str = "\x1b";

fn is_above(screen: &str, upper: &str, lower: &str) -> bool {
    (screen.find(upper).zip(screen.find(lower))).is_some_and(|(upper, lower)| upper < lower)
}

#[test]
#[ignore = "builds axum on the drop-in; `cargo xtask console` runs it"]
fn it_finds_the_deadlock_in_an_axum_program_and_shows_the_line() {
    let (bank, _requests, line) = Program::deadlocked_bank();
    let terminal = Terminal::open(&bank.socket);
    terminal.until(|screen| screen.contains("Warnings (1)") && screen.matches("\n! ").count() == 2);
    terminal.shows(&[" mutex (held by task "]);
    terminal.press(&format!("{DOWN}\r"));
    terminal.shows(&["transfer", &line, "Esc back"]);
    terminal.press("4");
    terminal.shows(&["deadlock", "mutex", "Enter trace their tasks"]);
}

#[test]
fn tasks_are_sorted_and_filtered() {
    let program = Program::scripted(&["sleeper idle", "ticker busy"]);
    let terminal = Terminal::open(&program.socket);
    terminal.until(|screen| screen.contains("▾WAITED") && is_above(screen, " idle", " busy"));
    for column in ["▾POLLS", "▾BUSY"] {
        terminal.press("s");
        terminal.until(|screen| screen.contains(column) && is_above(screen, " busy", " idle"));
    }
    // While a filter is typed, q is a letter.
    terminal.press("/IDLq");
    terminal.shows(&["/IDLq_", "Nothing matches"]);
    terminal.press("\x7f\r");
    terminal.until(|screen| screen.contains(" idle") && !screen.contains(" busy"));
    terminal.press(ESCAPE);
    terminal.shows(&[" idle", " busy", "timer"]);
}

#[test]
fn one_of_a_hundred_thousand_tasks_is_reached_and_traced() {
    let program = Program::scripted(&["sleepers 100000"]);
    let terminal = Terminal::open(&program.socket);
    terminal.shows(&["100000 tasks", "and 99996 more"]);
    terminal.press(&format!("sss\r{END}"));
    terminal.shows(&["100000 sleeper-999…"]);
    terminal.press(&format!("/sleeper-54321\r{DOWN}\r"));
    terminal.shows(&["\"sleeper-54321\"", "timer", "Esc back"]);
}

#[test]
fn workers_have_a_busy_share_and_histograms() {
    let program = Program::scripted(&["ticker busy", "runtime other"]);
    let terminal = Terminal::open(&program.socket);
    terminal.press("2");
    let means = ["POLL TIME  mean", "DELAY  mean"];
    terminal.shows(&["main/1", "other/0", means[0], means[1]]);
    let figure = |screen: &str, label: &str| {
        let (_, rest) = screen.split_once(label)?;
        let word = rest.split_whitespace().next()?;
        word.trim_end_matches('%').parse::<u64>().ok()
    };
    terminal.until(|screen| {
        figure(screen, "> all") > Some(0)
            && figure(screen, "other/0") == Some(0)
            && figure(screen, "≤3ms") == Some(0)
            && figure(screen, "≤10ms") > Some(0)
    });
    terminal.press(END);
    terminal.until(|screen| {
        screen.contains("> other/1") && !means.iter().any(|it| screen.contains(it))
    });
}

#[test]
fn a_resource_has_its_waiters() {
    let program = Program::scripted(&["contend"]);
    let terminal = Terminal::open(&program.socket);
    terminal.until(|screen| screen.matches("mutex").count() == 2);
    terminal.press("3");
    terminal.shows(&[
        "mutex",
        ": 2 waiters",
        "first wait",
        "second wait",
        "scripted.rs:",
    ]);
}

#[test]
fn waiters_for_a_lock_are_on_screen_above_older_idle_tasks() {
    let program = Program::scripted(&["sleepers 200", "sleeper idle", "contend"]);
    let terminal = Terminal::open(&program.socket);
    terminal.until(|screen| is_above(screen, "first wait", "sleeper-"));
    terminal.press("5");
    terminal.until(|screen| screen.contains("live tasks") && screen.contains("awaits mutex"));
}

#[test]
fn blocked_workers_and_lost_wakes_are_warned_of() {
    let program = Program::scripted(&["strand lost"]);
    let terminal = Terminal::open(&program.socket);
    terminal.shows(&["stranded", "Warnings (1)"]);
    let mut program = program;
    program.tell("block");
    terminal.press("4");
    terminal.shows(&["Warnings (3)", "\"lost\"", "\"blocker\""]);
}

#[test]
fn escape_codes_in_names_stay_text() {
    let program = Program::scripted(&["runtime \x1b[?1049l", "sleeper \x1b[2J\u{9b}"]);
    let terminal = Terminal::open(&program.socket);
    terminal.resize(24, 120);
    terminal.shows(&[r"\u{1b}[2J\u{9b}", "timer"]);
    terminal.press(&format!("{DOWN}\r"));
    terminal.shows(&[r#""\u{1b}[2J\u{9b}""#, "Esc back"]);
    terminal.press("2");
    terminal.shows(&[r"\u{1b}[?1049l/0"]);
}

#[test]
fn it_outlives_the_program_and_finds_the_next() {
    let mut first = Program::scripted(&["sleeper first"]);
    let terminal = Terminal::open(&first.socket);
    terminal.shows(&[" first"]);
    first.child.kill().unwrap();
    first.child.wait().unwrap();
    terminal.shows(&["DISCONNECTED", "has the program exited?", " first"]);
    let mut second = Program::scripted_at(&first.socket);
    second.tell("sleeper second");
    terminal.shows(&[&format!("pid {}", second.child.id()), " second"]);
}

#[test]
fn the_terminal_is_restored_and_timing_stops_however_it_ends() {
    let program = Program::scripted(&[]);
    let endings: [fn(&Terminal); 3] = [
        |terminal| terminal.press("q"),
        |terminal| terminal.press("/\x03"),
        |terminal| terminal.signal(Signal::TERM),
    ];
    for end in endings {
        let mut terminal = Terminal::open(&program.socket);
        assert!(!terminal.is_restored() && program.polls_are_timed());
        end(&terminal);
        assert!(terminal.exit_status().success());
        eventually("the terminal is restored", || terminal.is_restored());
        eventually("timing stops", || !program.polls_are_timed());
    }
}

#[test]
fn a_tiny_terminal_does_no_harm() {
    let program = Program::scripted(&["contend", "strand lost"]);
    let terminal = Terminal::open(&program.socket);
    for (rows, columns) in [(2, 2), (3, 9), (4, 2), (5, 20)] {
        terminal.resize(rows, columns);
        terminal.press(&format!("234\r1{END}"));
        // Gives the console time to draw at this size.
        program.dump();
    }
    terminal.resize(24, 80);
    terminal.press("2");
    terminal.shows(&["POLL TIME", "choose a worker"]);
}

#[test]
fn without_a_terminal_it_points_to_the_commands() {
    let program = Program::scripted(&[]);
    let error = console(&program.socket, &[]).unwrap_err();
    assert!(error.contains("needs a terminal"), "{error}");
}
