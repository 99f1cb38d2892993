//! What a thread has entered. A slot points into its scope, so the sanitizers matter here.

use std::cell::RefCell;
use std::sync::Arc;
use std::{mem, thread};

use wakeline_core::context::scope::{self, AnyBox, Guard, Scope, Slots, TypeTag};
use wakeline_testkit::{DropCount, DropGuard, panic_message};

struct Runtime(String);
struct Driver(String);
struct NoDriver;

wakeline_core::current!(Runtime in Runtime);
wakeline_core::current!(Driver in Driver);
wakeline_core::current!(NoDriver in Driver);

/// Fills two slots, and then calls `after_fill`.
struct Both {
    runtime: Runtime,
    driver: Box<Driver>,
    after_fill: fn(),
    _drop: DropGuard,
}

impl Scope for Both {
    fn fill<'a>(&'a self, slots: &mut Slots<'a>) {
        slots.set(&self.runtime);
        slots.set(&*self.driver);
        (self.after_fill)();
    }
}

fn both(name: &str, freed: &DropCount, after_fill: fn()) -> Arc<Both> {
    Arc::new(Both {
        runtime: Runtime(name.into()),
        driver: Box::new(Driver(name.into())),
        after_fill,
        _drop: freed.guard(),
    })
}

fn enter_both(name: &str, freed: &DropCount) -> Guard {
    scope::enter(both(name, freed, || ()))
}

/// The names of the current runtime and driver.
fn current() -> String {
    let runtime = scope::with(|Runtime(name)| name.clone());
    let driver = scope::with(|Driver(name)| name.clone());
    let names = [runtime, driver].map(|name| name.unwrap_or("-".into()));
    names.join(" ")
}

#[test]
fn an_inner_scope_hides_the_slots_that_it_fills_and_inherits_the_rest() {
    let freed = DropCount::default();
    let outer = enter_both("a", &freed);
    let middle = scope::enter_one(Driver("b".into()));
    assert_eq!(current(), "a b");
    let inner = scope::enter_one(Runtime("c".into()));
    assert_eq!(current(), "c b");
    assert_eq!(thread::spawn(current).join().unwrap(), "- -");
    for (guard, left) in [(inner, "a b"), (middle, "a a"), (outer, "- -")] {
        assert_eq!(freed.drops(), 0);
        drop(guard.checking_order());
        assert_eq!(current(), left);
    }
    assert_eq!(freed.drops(), 1);
}

#[test]
fn a_value_is_not_taken_for_another_type_of_its_slot() {
    let _outer = enter_both("a", &DropCount::default());
    assert!(scope::with(|NoDriver| ()).is_none());
    let _inner = scope::enter_one(NoDriver);
    assert!(scope::with(|NoDriver| ()).is_some());
    assert_eq!(current(), "a -");
}

#[test]
fn a_scope_that_is_entered_twice_is_freed_once_after_its_last_guard() {
    let freed = DropCount::default();
    let shared = both("a", &freed, || ());
    let (first, second) = (scope::enter(shared.clone()), scope::enter(shared));
    drop(second);
    assert_eq!((&*current(), freed.drops()), ("a a", 0));
    drop(first);
    assert_eq!((&*current(), freed.drops()), ("- -", 1));
}

#[test]
fn a_guard_closes_the_later_scopes_whose_guards_then_do_nothing() {
    let freed = DropCount::default();
    let [_a, b, c, d] = ["a", "b", "c", "d"].map(|name| enter_both(name, &freed));
    mem::forget(d);
    drop(b);
    assert_eq!((&*current(), freed.drops()), ("a a", 3));
    let _e = enter_both("e", &freed);
    drop(c.checking_order());
    assert_eq!((&*current(), freed.drops()), ("e e", 3));
}

#[test]
fn a_checked_guard_that_is_dropped_early_panics_and_leaves_no_view_behind() {
    let freed = DropCount::default();
    let outer = enter_both("a", &freed).checking_order();
    let _inherits = scope::enter_one(Driver("b".into()));
    assert!(panic_message(|| drop(outer)).contains("out of order"));
    assert_eq!((&*current(), freed.drops()), ("- -", 1));
}

#[test]
fn a_fill_that_panics_or_enters_a_scope_changes_no_slot() {
    let freed = DropCount::default();
    let _outer = enter_both("a", &freed);
    let failures: [fn(); 2] = [|| panic!("no"), || drop(scope::enter_one(NoDriver))];
    for (earlier, failure) in failures.into_iter().enumerate() {
        panic_message(|| drop(scope::enter(both("b", &freed, failure))));
        assert_eq!((&*current(), freed.drops()), ("a a", earlier + 1));
    }
}

#[test]
fn a_scope_is_not_freed_while_its_value_is_lent() {
    let freed = DropCount::default();
    let _outer = scope::enter_one(NoDriver);
    let guard = enter_both("a", &freed);
    let name = scope::with(|Driver(name)| {
        panic_message(|| drop(guard));
        name.clone()
    });
    assert_eq!((name.as_deref(), freed.drops()), (Some("a"), 0));
}

/// Enters a scope as it is dropped, and checks that it is then inside the runtime "a".
struct EntersOnDrop(DropCount);

wakeline_core::current!(EntersOnDrop in Runtime);

impl Drop for EntersOnDrop {
    fn drop(&mut self) {
        let _inner = scope::enter_one(Driver("late".into()));
        assert_eq!(current(), "a late");
        drop(self.0.guard());
    }
}

#[test]
fn a_scopes_destructor_runs_outside_it_and_may_enter_another() {
    let freed = DropCount::default();
    let _outer = enter_both("a", &freed);
    drop(scope::enter_one(EntersOnDrop(freed.clone())));
    assert_eq!((&*current(), freed.drops()), ("a a", 1));
}

#[test]
fn scopes_work_while_a_threads_locals_are_destroyed() {
    thread_local!(static KEPT: RefCell<Option<(EntersOnDrop, Guard)>> = const { RefCell::new(None) });
    let freed = DropCount::default();
    let counted = freed.clone();
    let keep = move || {
        KEPT.set(Some((
            EntersOnDrop(counted.clone()),
            enter_both("a", &counted),
        )))
    };
    thread::spawn(keep).join().unwrap();
    assert_eq!(freed.drops(), 2);
}

#[test]
fn a_worker_is_lent_only_by_its_own_tag_and_outlives_any_scope() {
    static NUMBER: TypeTag<u32> = TypeTag::new();
    static TEXT: TypeTag<String> = TypeTag::new();
    let guard = scope::enter_one(NoDriver);
    assert!(scope::replace_worker(Some(AnyBox::new(&NUMBER, 7))).is_none());
    drop(guard);
    assert!(scope::with_worker(&TEXT, |text| text.is_none()));
    assert_eq!(scope::with_worker(&NUMBER, |it| it.copied()), Some(7));
    assert!(scope::replace_worker(None).is_some());
    assert!(scope::with_worker(&NUMBER, |it| it.is_none()));
}
